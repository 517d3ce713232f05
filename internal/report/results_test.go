package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

func TestInstancesThatFaredAlikeArePrintedTogether(t *testing.T) {
	var results []reconcile.Result
	for i := range 120 {
		r := reconcile.Result{Address: fmt.Sprintf("stack.a[%d]", i), Action: store.None, Status: reconcile.Converged}
		if i < 100 {
			r.Action, r.History, r.Reasons = store.Update, []store.Entry{{Result: store.Succeeded}}, []store.Reason{{Input: "tags.v", From: "1", To: "2\x1b[0m"}}
		}
		if i < 5 {
			r.Status, r.Err = reconcile.Failed, fmt.Errorf("boom\nTried again after 2026-01-01T00:00:0%dZ", i)
		}
		results = append(results, r)
	}
	var out strings.Builder
	stream := report.NewStream(&out)
	report.Results(stream, stream, results, report.Style{})
	want := `stack.a (5 instances): failed
  [0] [1] [2] [3]
  [4]
  tags.v: 1 -> 2\x1b[0m
stack.a (5 instances): boom
  Tried again after 2026-01-01T00:00:00Z
stack.a (95 instances): updated
  [5] [6] [7] and 92 more
  tags.v: 1 -> 2\x1b[0m
5 failed, 95 updated, 20 unchanged
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Fatal(diff)
	}
}
