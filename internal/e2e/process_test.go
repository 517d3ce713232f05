//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"time"
)

// A buffer can be read while a process writes to it.
type buffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}

// A process is a child that runs in the background.
type process struct {
	cmd            *exec.Cmd
	stdout, stderr buffer
	done           chan struct{}
}

func startProcess(cmd *exec.Cmd) (*process, error) {
	p := &process{cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // wait reports the exit code
		close(p.done)
	}()
	return p, nil
}

func (p *process) output() string { return p.stderr.String() + p.stdout.String() }

// await returns the submatches of pattern once the process has printed it.
func (p *process) await(pattern *regexp.Regexp) ([]string, error) {
	var match []string
	eventually(func() bool {
		exited := p.exited() // first, so that its last words are read
		match = pattern.FindStringSubmatch(p.output())
		return match != nil || exited
	})
	if match == nil {
		return nil, fmt.Errorf("it never printed %s:\n%s", pattern, p.output())
	}
	return match, nil
}

func (p *process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// wait returns the exit code, which is -1 after a signal. It kills a process that outlasts patience.
func (p *process) wait() int {
	select {
	case <-p.done:
	case <-time.After(patience):
		p.kill()
	}
	return p.cmd.ProcessState.ExitCode()
}

// signal does nothing to a process that has exited.
func (p *process) signal(s os.Signal) { _ = p.cmd.Process.Signal(s) }

func (p *process) kill() {
	p.signal(os.Kill)
	<-p.done
}

// eventually reports whether the condition came to hold within patience.
func eventually(holds func() bool) bool {
	tick := time.NewTicker(20 * time.Millisecond)
	defer tick.Stop()
	for deadline := time.Now().Add(patience); !holds(); <-tick.C {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
