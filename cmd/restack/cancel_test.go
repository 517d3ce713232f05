package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestCancelBesideApply(t *testing.T) {
	t.Parallel()
	p := outdated(t)
	p.aws.SetOperationTime(8 * time.Second)
	apply := p.start("apply")
	for deadline := time.Now().Add(time.Minute); len(p.writes()) == 0 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	p.must(os.Remove(filepath.Join(p.dir, "restack.hcl")))
	said := p.succeeds(p.start("cancel", "stack.app", "--reason", "wrong build"))
	if err := apply.Wait(); err == nil {
		t.Errorf("apply succeeded:\n%s", &apply.output)
	}
	said += p.succeeds(p.start("log"))
	for _, want := range []string{"UPDATE_ROLLBACK_IN_PROGRESS", "Cancelled stack.app", "not tried again: change it, or use --force", "wrong build", "update failed"} {
		if !strings.Contains(said, want) {
			t.Errorf("no %q in:\n%s", want, said)
		}
	}
}
