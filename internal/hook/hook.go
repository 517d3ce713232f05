// Package hook runs a user's command, with no shell and none of restack's secrets.
package hook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/restack/restack/internal/secret"
)

const (
	// The reason for a failure is the last maxLines of the last maxOutput bytes, each cut to maxLine characters.
	maxOutput = 64 << 10
	maxLines  = 5
	maxLine   = 300
)

// Command is a program and its arguments.
type Command struct {
	Args    []string
	Dir     string
	Timeout time.Duration
	// Secrets are kept out of its environment, and masked in what it prints.
	Secrets []string
}

// Run returns no lines if the command succeeds, and at least one if it says no.
// An error means that it gave no answer: it could not start, was killed, or ran out of time.
func (c Command) Run(ctx context.Context, stdin []byte) (refusal []string, err error) {
	limited, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	var output tail
	cmd := exec.CommandContext(limited, c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Dir, c.environment(), bytes.NewReader(stdin), &output, &output
	// A script's children must end with it.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err = cmd.Run()
	switch exit, ended := errors.AsType[*exec.ExitError](err); {
	case err == nil, errors.Is(err, exec.ErrWaitDelay) && limited.Err() == nil:
		return nil, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		return nil, fmt.Errorf("%s did not end within %s", c.Args[0], c.Timeout)
	case ended && exit.Exited():
		return append(c.lastLines(output.data), fmt.Sprintf("%s exited with %d", c.Args[0], exit.ExitCode())), nil
	}
	return nil, fmt.Errorf("run %s: %w", c.Args[0], err)
}

var withheld = []string{
	"RESTACK_KEY=", "RESTACK_VAR=", "RESTACK_VAR_", "CREDENTIALS_DIRECTORY=", "NOTIFY_SOCKET=",
	"AWS_ACCESS_KEY", "AWS_SECRET_", "AWS_SESSION_TOKEN=", "AWS_SECURITY_TOKEN=", "AWS_CONTAINER_AUTHORIZATION_TOKEN",
}

func (c Command) environment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		_, value, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(withheld, func(prefix string) bool { return strings.HasPrefix(entry, prefix) }) || secret.In(value, c.Secrets)
	})
}

func (c Command) lastLines(output []byte) (lines []string) {
	for line := range strings.Lines(secret.Mask(strings.ToValidUTF8(string(output), "?"), c.Secrets)) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, fmt.Sprintf("%.*s", maxLine, line))
		}
	}
	return lines[max(len(lines)-maxLines, 0):]
}

// tail keeps the end of what is written to it.
type tail struct{ data []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	t.data = t.data[max(len(t.data)-maxOutput, 0):]
	return len(p), nil
}
