package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// A workspace is where commands run, and the one server that they know of.
type workspace struct{ dir, endpoint string }

// isolated is an environment from which no real account can be reached.
func isolated(home string) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + home,
		"AWS_ACCESS_KEY_ID=" + accessKey,
		"AWS_SECRET_ACCESS_KEY=testing",
		"AWS_REGION=" + region,
		"AWS_EC2_METADATA_DISABLED=true",
		"CHECKPOINT_DISABLE=1",
	}
}

func (w workspace) write(name string, data []byte) error {
	return os.WriteFile(filepath.Join(w.dir, name), data, 0o600)
}

// command ends its children too when ctx is cancelled.
func command(ctx context.Context, dir string, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, isolated(dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

func (w workspace) run(ctx context.Context, argv ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := command(ctx, w.dir, argv...)
	cmd.Env = append(cmd.Env, "AWS_ENDPOINT_URL="+w.endpoint)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("%v: %w\n%s%s", argv, err, tail(stdout.Bytes()), tail(stderr.Bytes()))
	}
	return stdout.Bytes(), nil
}

func tail(log []byte) []byte { return log[max(0, len(log)-2000):] }

// usage is what a command and its children took. Peak is the largest process's, in bytes.
type usage struct {
	Wall, CPU time.Duration
	Peak      int64
}

const meterCommand = "meter"

// metered runs a command under a fresh copy of this program. Linux counts a
// parent's memory in its child's peak, and this process holds the double.
func (w workspace) metered(ctx context.Context, argv []string) (usage, error) {
	var used usage
	self, err := os.Executable()
	if err != nil {
		return used, err
	}
	out, err := w.run(ctx, append([]string{self, meterCommand}, argv...)...)
	if err != nil {
		return used, err
	}
	err = json.Unmarshal(out, &used)
	return used, err
}

// meter runs a command and prints its usage.
func meter(argv []string) error {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return err
	}
	state := cmd.ProcessState
	used := usage{Wall: time.Since(start), CPU: state.UserTime() + state.SystemTime()}
	used.Peak = state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		used.Peak *= 1024
	}
	return json.NewEncoder(os.Stdout).Encode(used)
}
