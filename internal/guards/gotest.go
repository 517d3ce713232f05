package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A mutant's tests get this long, and this many times what the unedited ones took,
// so that a busy machine is not taken for a hang.
const (
	leastTimeout = 2 * time.Minute
	slowdown     = 5
)

// tester runs go test in the module at root.
type tester struct{ root, skip string }

// baseline sees the unedited tests pass, and returns how long each package took.
func (t tester) baseline(ctx context.Context, mutants []mutant) (map[string]time.Duration, error) {
	took := map[string]time.Duration{}
	for _, m := range mutants {
		for _, pkg := range m.packages {
			if _, done := took[pkg]; done {
				continue
			}
			r, err := t.test(ctx, pkg)
			if err != nil {
				return nil, fmt.Errorf("test %s unedited: %w", pkg, err)
			}
			if r.failure != "" {
				return nil, fmt.Errorf("%s fails unedited: %s\nMend the test, or leave it out with -skip", pkg, r.failure)
			}
			took[pkg] = r.took
		}
	}
	return took, nil
}

// catch names the first test that fails on m, or returns "" if none does.
func (t tester) catch(ctx context.Context, m mutant, took map[string]time.Duration) (string, error) {
	dir, err := os.MkdirTemp("", "restack-guards-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	overlay, err := m.writeOverlay(dir)
	if err != nil {
		return "", err
	}
	quickest := func(a, b string) int { return cmp.Compare(took[a], took[b]) }
	for _, pkg := range slices.SortedFunc(slices.Values(m.packages), quickest) {
		r, err := t.test(ctx, pkg, "-overlay", overlay, "-timeout", (leastTimeout + slowdown*took[pkg]).String())
		if err != nil {
			return "", err
		}
		if r.failure != "" {
			return pkg + " " + r.failure, nil
		}
	}
	return "", nil
}

func (m mutant) writeOverlay(dir string) (string, error) {
	edited, overlay := filepath.Join(dir, "edited.go"), filepath.Join(dir, "overlay.json")
	data, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{m.file: edited}})
	return overlay, errors.Join(err, os.WriteFile(edited, []byte(m.source), 0o600), os.WriteFile(overlay, data, 0o600))
}

func (t tester) test(ctx context.Context, pkg string, flags ...string) (result, error) {
	// vet would object to the dead code that an edit leaves.
	args := slices.Concat([]string{"test", "-json", "-count=1", "-failfast", "-vet=off", "-skip=" + t.skip}, flags, []string{pkg})
	cmd := exec.CommandContext(ctx, cmp.Or(os.Getenv("GO"), "go"), args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = t.root, &stderr
	events, exit := cmd.Output()
	r, err := readEvents(events)
	if err == nil && exit != nil && r.failure == "" {
		err = fmt.Errorf("go test failed, but no test did: %w\n%s", exit, bytes.TrimSpace(stderr.Bytes()))
	}
	return r, err
}

// result is how one package's tests ended. failure is empty unless a test is to blame.
type result struct {
	failure string
	took    time.Duration
}

// readEvents reads the output of go test -json. A run that was killed proves nothing, so
// one that names no failed test counts only if it says that it timed out or crashed.
func readEvents(events []byte) (r result, err error) {
	var build strings.Builder
	for decoder := json.NewDecoder(bytes.NewReader(events)); decoder.More(); {
		var e struct {
			Action, Test, Output string
			Elapsed              float64
		}
		if err := decoder.Decode(&e); err != nil {
			return r, fmt.Errorf("read go test's output: %w", err)
		}
		switch {
		case e.Action == "build-output":
			build.WriteString(e.Output)
		case e.Action == "build-fail":
			return r, fmt.Errorf("it does not compile:\n%s", strings.TrimSpace(build.String()))
		case e.Action == "pass" && e.Test == "":
			r = result{took: time.Duration(e.Elapsed * float64(time.Second))}
		case r.failure != "":
		case e.Action == "fail":
			r.failure = e.Test
		case strings.HasPrefix(e.Output, "panic: test timed out"):
			r.failure = strings.TrimSpace(e.Test + " (timed out)")
		case strings.HasPrefix(e.Output, "panic: "), strings.HasPrefix(e.Output, "fatal error: all goroutines are asleep"):
			r.failure = strings.TrimSpace(e.Test + " (" + strings.TrimSpace(e.Output) + ")")
		}
	}
	return r, nil
}
