// Package passtest runs real passes against the AWS double, in simulated time.
package passtest

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
	"github.com/restack/restack/trigger"
)

// Key seals the tests' states, so that digests which cover secrets are stable.
const Key = "AGE-SECRET-KEY-1GFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPQ4EGAEX"

// World is AWS, a config and a state.
type World struct {
	*testing.T
	AWS *awsfake.Server
	Dir string
}

// Run runs test in a bubble, in which an operation takes a minute.
func Run(t *testing.T, test func(*World)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		test(&World{t, awsfake.New(awsfake.Options{OperationTime: time.Minute}), t.TempDir()})
	})
}

// Must fails the test on an error.
func (w *World) Must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// Write saves a file beside the config.
func (w *World) Write(name, text string) {
	w.Helper()
	path := filepath.Join(w.Dir, name)
	w.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	w.Must(os.WriteFile(path, []byte(text), 0o600))
}

// Config replaces the config.
func (w *World) Config(text string) { w.Write("restack.hcl", text) }

// Put uploads an object to the bucket "src".
func (w *World) Put(key, text string) awsfake.Object {
	return w.AWS.PutObject("src", key, []byte(text))
}

// LoseState throws the state away.
func (w *World) LoseState() { w.Must(os.RemoveAll(filepath.Join(w.Dir, ".restack"))) }

// State opens the state.
func (w *World) State() *store.Store {
	w.Helper()
	state, err := store.Open(w.Context(), store.Options{Path: filepath.Join(w.Dir, ".restack", "state.db"), Key: Key})
	w.Must(err)
	return state
}

// Step is one of the engine's methods.
type Step func(*reconcile.Engine, context.Context, reconcile.Pass) ([]reconcile.Result, error)

// Try runs one pass as a new process would. The double's log then holds that pass's calls.
func (w *World) Try(ctx context.Context, step Step, pass reconcile.Pass) ([]reconcile.Result, error) {
	w.Helper()
	cfg, err := config.Load(config.Options{Path: filepath.Join(w.Dir, "restack.hcl")})
	if err != nil {
		return nil, err
	}
	state, base := w.State(), w.AWS.Config()
	cache, err := state.Cache(ctx)
	w.Must(err)
	pass = config.Wire(pass, cfg, awsclient.NewPool(awsclient.Options{Base: &base}), trigger.Options{Cache: cache})
	w.AWS.ResetCalls()
	results, err := step(reconcile.New(state, 0), ctx, pass)
	w.Must(cache.Save(w.Context()))
	return results, err
}

// Pass is Try for a pass that must run to its end.
func (w *World) Pass(step Step, pass reconcile.Pass) Results {
	w.Helper()
	results, err := w.Try(w.Context(), step, pass)
	w.Must(err)
	return Results{w, results}
}

// Apply runs a bare apply.
func (w *World) Apply() Results { return w.Pass((*reconcile.Engine).Apply, reconcile.Pass{}) }

// Force runs apply with Force.
func (w *World) Force() Results {
	return w.Pass((*reconcile.Engine).Apply, reconcile.Pass{Force: true})
}

// Plan runs a bare plan.
func (w *World) Plan() Results { return w.Pass((*reconcile.Engine).Plan, reconcile.Pass{}) }

// Destroy deletes what the addresses name, or everything.
func (w *World) Destroy(addresses ...string) Results {
	w.Helper()
	var keys []store.Key
	for _, rec := range w.Records(addresses...) {
		keys = append(keys, rec.Key)
	}
	return w.Pass(func(e *reconcile.Engine, ctx context.Context, p reconcile.Pass) ([]reconcile.Result, error) {
		return e.Destroy(ctx, p, keys)
	}, reconcile.Pass{})
}

// Records reads what the addresses name, or everything.
func (w *World) Records(addresses ...string) []*store.Record {
	w.Helper()
	snapshot, err := w.State().Snapshot(w.Context())
	w.Must(err)
	records, err := reconcile.Find(snapshot, addresses)
	w.Must(err)
	return records
}

// Stack returns the truth about a stack that must exist.
func (w *World) Stack(name string) awsfake.Stack {
	w.Helper()
	stack, ok := w.AWS.Stack(name)
	if !ok {
		w.Fatalf("there is no stack %s", name)
	}
	return stack
}

// Writes checks the last pass's CloudFormation writes, accepted or not, in order.
func (w *World) Writes(want ...string) {
	w.Helper()
	var got []string
	for _, c := range w.AWS.Calls() {
		if c.IsWrite() && c.Service == "cloudformation" && !strings.Contains(c.Action, "ChangeSet") {
			got = append(got, c.Action)
		}
	}
	if !slices.Equal(got, want) {
		w.Fatalf("writes are %v, want %v", got, want)
	}
}

// Results are a pass's.
type Results struct {
	w   *World
	All []reconcile.Result
}

// Want checks one result's status and action, and that its error, reasons and notes hold each text.
func (rs Results) Want(address string, status reconcile.Status, action store.Action, texts ...string) reconcile.Result {
	rs.w.Helper()
	i := slices.IndexFunc(rs.All, func(r reconcile.Result) bool { return r.Address == address })
	if i < 0 {
		rs.w.Fatalf("no result for %s in %+v", address, rs.All)
	}
	r := rs.All[i]
	said := slices.Clone(r.Notes)
	for _, reason := range r.Reasons {
		said = append(said, reason.Input+": "+reason.From+" -> "+reason.To)
	}
	for _, e := range r.History {
		said = append(said, string(e.Result)+": "+e.Message)
	}
	if r.Err != nil {
		said = append(said, r.Err.Error())
	}
	all := strings.Join(said, "\n")
	if r.Status != status || r.Action != action || slices.ContainsFunc(texts, func(t string) bool { return !strings.Contains(all, t) }) {
		rs.w.Fatalf("%s is %s with action %s, want %s with %s and %q; it says:\n%s", address, r.Status, r.Action, status, action, texts, all)
	}
	return r
}

// Approve releases the hold on what the address names.
func (w *World) Approve(address string) {
	w.Helper()
	for _, rec := range w.Records(address) {
		w.Must(w.State().Steer(w.Context(), rec.Key, func(c *store.Control) { c.Approval = reconcile.Recorded(rec).Approval }))
	}
}

// Rollback goes back to the revision before the live one.
func (w *World) Rollback(address string) Results {
	w.Helper()
	return w.Pass(func(e *reconcile.Engine, ctx context.Context, p reconcile.Pass) ([]reconcile.Result, error) {
		return e.Rollback(ctx, p, "")
	}, reconcile.Pass{Addresses: []string{address}})
}
