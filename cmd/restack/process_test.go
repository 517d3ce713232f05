package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
)

// project is a directory whose config has one stack, app, and the AWS that it deploys to.
type project struct {
	*testing.T
	aws      *awsfake.Server
	dir, url string
	// tokens are those of every write that was sent, whether or not it took effect.
	tokens sync.Map
}

func newProject(t *testing.T) *project {
	p := &project{T: t, aws: awsfake.New(awsfake.Options{OperationTime: -1}), dir: t.TempDir()}
	server := httptest.NewServer(p.aws)
	t.Cleanup(server.Close)
	p.url = server.URL
	p.must(os.WriteFile(filepath.Join(p.dir, "restack.hcl"), []byte(`stack "app" { template = "s3://builds/app.yaml" }`), 0o600))
	p.publish("v1.yaml")
	return p
}

// outdated is a project whose stack exists, and whose template has been overwritten since.
func outdated(t *testing.T) *project {
	p := newProject(t)
	p.succeeds(p.start("apply"))
	p.publish("v2.yaml")
	p.aws.ResetCalls()
	return p
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) publish(file string) {
	body, err := os.ReadFile(filepath.Join("testdata", "common", file))
	p.must(err)
	p.aws.PutObject("builds", "app.yaml", body)
}

type process struct {
	*exec.Cmd
	output bytes.Buffer
}

func (p *project) start(args ...string) *process {
	ctx, cancel := context.WithTimeout(p.Context(), 2*time.Minute)
	p.Cleanup(cancel)
	c := &process{Cmd: exec.CommandContext(ctx, "restack", args...)}
	c.Dir, c.Env, c.Stdout, c.Stderr = p.dir, append(p.aws.Env(p.url), fastExit), &c.output, &c.output
	p.must(c.Start())
	return c
}

func (p *project) succeeds(c *process) string {
	p.Helper()
	if err := c.Wait(); err != nil {
		p.Fatalf("%v: %v\n%s", c.Args, err, &c.output)
	}
	return c.output.String()
}

// signalAt runs apply, and signals it at the first call that is due, before or after that call's effect.
func (p *project) signalAt(signal os.Signal, after bool, due func(awsfake.Call) bool) *process {
	var c *process
	var sent atomic.Bool
	started, ended := make(chan struct{}), make(chan struct{})
	hook := func(isAfter bool) awsfake.Hook {
		return func(call awsfake.Call) error {
			if call.IsWrite() {
				p.tokens.Store(call.Token, true)
			}
			if isAfter != after || !due(call) || sent.Swap(true) {
				return nil
			}
			<-started
			err := c.Process.Signal(signal)
			<-ended
			return errors.Join(err, errors.New("the caller has gone"))
		}
	}
	p.aws.SetHooks(hook(false), hook(true))
	c = p.start("apply")
	close(started)
	err := c.Wait()
	close(ended)
	if !sent.Load() || err == nil {
		p.Fatalf("apply was not stopped: %v\n%s", err, &c.output)
	}
	return c
}

// convergedIn checks that the stack runs what is published after n operations, and that the state knows.
func (p *project) convergedIn(n int) {
	p.Helper()
	stack, _ := p.aws.Stack("app")
	object, _ := p.aws.Object("builds", "app.yaml")
	ops := p.aws.Operations("app")
	if len(ops) != n || stack.Template != string(object.Body) || !strings.HasSuffix(stack.Status, "TE_COMPLETE") {
		p.Fatalf("%s after %d operations, want %d, with:\n%s", stack.Status, len(ops), n, stack.Template)
	}
	token := ops[n-1].Token
	for sent := range p.tokens.Range {
		if sent != token {
			p.Errorf("%s was sent, but the operation ran under %s", sent, token)
		}
	}
	history := p.succeeds(p.start("history", "stack.app"))
	if strings.Count(history, token) != 1 || strings.Count(history, " succeeded ") != n {
		p.Errorf("want %d successes, one under %s:\n%s", n, token, history)
	}
}

func TestKilledAtEachCall(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name       string
		arrange    func(*testing.T) *project
		operations int
	}{{"create", newProject, 1}, {"update", outdated, 2}} {
		whole := tc.arrange(t)
		whole.succeeds(whole.start("apply"))
		for i, call := range whole.aws.Calls() {
			for _, when := range []string{"before", "after"} {
				t.Run(fmt.Sprintf("%s/%d_%s_%s", tc.name, i, when, call.Action), func(t *testing.T) {
					t.Parallel()
					p := tc.arrange(t)
					p.aws.SetOperationTime(200 * time.Millisecond)
					var seen atomic.Int64
					p.signalAt(os.Kill, when == "after", func(awsfake.Call) bool { return seen.Add(1) > int64(i) })
					p.succeeds(p.start("apply"))
					p.convergedIn(tc.operations)
				})
			}
		}
	}
}

func TestEightProcessesIssueOneWrite(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		arrange    func(*testing.T) *project
		args       []string
		operations int
	}{
		"no state yet": {newProject, []string{"apply"}, 1},
		"update":       {outdated, []string{"apply"}, 2},
		"hooks":        {outdated, []string{"apply", "--changed", "s3://builds/app.yaml"}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := tc.arrange(t)
			p.aws.SetOperationTime(500 * time.Millisecond)
			var all []*process
			for range 8 {
				all = append(all, p.start(tc.args...))
			}
			for _, c := range all {
				p.succeeds(c)
			}
			if writes := p.writes(); len(writes) != 1 {
				t.Errorf("want one write, got %+v", writes)
			}
			p.convergedIn(tc.operations)
		})
	}
}

func (p *project) writes() []awsfake.Call {
	return slices.DeleteFunc(p.aws.Calls(), func(c awsfake.Call) bool { return !c.IsWrite() })
}

func TestInterruptThenAttach(t *testing.T) {
	t.Parallel()
	p := outdated(t)
	p.aws.SetOperationTime(time.Second)
	c := p.signalAt(os.Interrupt, false, func(awsfake.Call) bool { return len(p.writes()) > 0 })
	if text := c.output.String(); c.ProcessState.ExitCode() != 1 || !strings.Contains(text, "Run again") || strings.Contains(text, "context canceled") {
		t.Errorf("want exit code 1 and what to do, got %v:\n%s", c.ProcessState, text)
	}
	if status := p.succeeds(p.start("status")); !strings.Contains(status, "in_progress") {
		t.Errorf("want in_progress:\n%s", status)
	}
	if text := p.succeeds(p.start("apply")); !strings.Contains(text, "stack.app: updated") || len(p.writes()) != 1 {
		t.Errorf("want the one update, got %d writes:\n%s", len(p.writes()), text)
	}
	p.convergedIn(2)
}
