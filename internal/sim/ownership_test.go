package sim

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/store"
)

// TestOwnership hands stacks to and fro between two configs, two accounts and two states, while people prune and destroy.
func TestOwnership(t *testing.T) {
	var deleted, spared atomic.Int64
	first, last := seedRange(t)
	t.Cleanup(func() {
		if last-first >= 20 && (deleted.Load() == 0 || spared.Load() == 0) {
			t.Errorf("%d were deleted and %d spared", deleted.Load(), spared.Load())
		}
	})
	for seed := first; seed <= last; seed++ {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			dir := tempDir(t)
			defer func() { _ = os.RemoveAll(dir) }()
			synctest.Test(t, func(t *testing.T) {
				e := newEstate(&world{t: t, random: rand.New(rand.NewPCG(seed, 1)), dir: dir, began: time.Now()}, seed)
				for range 24 {
					pick(e.w, e.handOver, e.handOver, e.release, e.apply, e.apply, e.apply, e.prune, e.prune, e.destroy)()
				}
				deleted.Add(e.deleted)
				spared.Add(e.spared)
				if time.Sleep(time.Hour); t.Failed() {
					t.Logf("RESTACK_SIM_SEED=%d\n%s", seed, e.w.fullLog())
				}
			})
		})
	}
}

// aim is what a command is pointed at. The zero value is the world's own config, account and state.
type aim struct{ config, account, state string }

// holding is one state's record of one stack.
type holding struct{ state, account, name string }

// estate is a model of who may delete what. Its commands run one at a time.
type estate struct {
	w                 *world
	crashes, keepData bool
	// declaredBy gives the config that has each stack's block, or "".
	declaredBy map[string]string
	// owners lists the configs that may own a record. Only a crash or a hold makes that more than one.
	owners map[holding]map[string]bool
	// current says that no other state has written the stack since this one last looked after it.
	current map[holding]bool

	now     launch
	edition int
	// mustSurvive lists what another state has since written. A deletion by id may still be sent for an earlier stack of that name.
	mustSurvive     []string
	deleted, spared int64
}

var (
	estateNames    = []string{"x", "y", "z"}
	estateConfigs  = []string{"a.hcl", "b.hcl"}
	estateAccounts = []string{"111111111111", "222222222222"}
	estateStates   = []string{"old", "new"}
)

func newEstate(w *world, seed uint64) *estate {
	e := &estate{
		w: w, crashes: w.oneIn(2), keepData: w.oneIn(3),
		declaredBy: map[string]string{"x": "a.hcl", "y": "b.hcl"}, owners: map[holding]map[string]bool{}, current: map[holding]bool{},
	}
	w.aws = awsfake.New(awsfake.Options{Seed: seed, OperationTime: time.Second})
	w.state.open = func(ctx context.Context, w *world, _ aws.Config) (*store.Store, error) {
		return store.Open(ctx, store.Options{Path: filepath.Join(w.dir, e.now.aim.state, "state.db"), Key: passtest.Key})
	}
	w.aws.CreateBucket("estate", awsfake.Bucket{})
	w.aws.SetHooks(func(call awsfake.Call) error { e.sending(call); return nil }, nil)
	e.release()
	e.writeConfigs()
	return e
}

func (e *estate) release() {
	e.edition++
	body := fmt.Sprintf("Resources:\n  T: {Type: AWS::SNS::Topic, Properties: {Edition: %d}}\n", e.edition)
	if e.keepData {
		body += "  Table: {Type: AWS::DynamoDB::Table}\n"
	}
	e.w.logf("edition %d is released", e.edition)
	e.w.aws.PutObject("estate", "t.yaml", []byte(body))
}

func (e *estate) handOver() {
	name, config := pick(e.w, estateNames...), pick(e.w, "", "a.hcl", "b.hcl")
	e.declaredBy[name] = config
	e.w.logf("%s goes to %q", name, config)
	e.writeConfigs()
}

func (e *estate) writeConfigs() {
	for _, config := range estateConfigs {
		text := `defaults { hold = ["stateful"] }` + "\n"
		for _, name := range estateNames {
			if e.declaredBy[name] == config {
				text += fmt.Sprintf("stack %q { template = \"s3://estate/t.yaml\" }\n", name)
			}
		}
		e.w.write(config, text)
	}
}

func (e *estate) apply()   { e.run(launch{}) }
func (e *estate) prune()   { e.run(launch{prune: true}) }
func (e *estate) destroy() { e.run(launch{destroy: true}) }

func (e *estate) run(how launch) {
	w := e.w
	how.aim = aim{pick(w, estateConfigs...), pick(w, estateAccounts...), pick(w, "old", "old", "new")}
	if e.crashes && w.oneIn(3) {
		how.crashAt, how.crashAfterEffect = 1+w.random.IntN(15), w.oneIn(2)
	}
	e.now = how
	w.logf("%v: prune %t, destroy %t", how.aim, how.prune, how.destroy)
	doomed := e.surelyOwned(func(name string) bool { return how.destroy || how.prune && e.declaredBy[name] != how.aim.config })
	before := e.operations()
	p := w.run(how)
	w.aws.Wait()
	time.Sleep(time.Minute) // reads lag
	for _, r := range p.last.results {
		if r.Why != nil && r.Why.Reason == "ownership" {
			e.spared++
		}
	}
	for name, count := range e.operations() {
		for _, state := range estateStates {
			if count > before[name] {
				e.current[holding{state, how.aim.account, name}] = state == how.aim.state
			}
		}
	}
	for _, name := range e.mustSurvive {
		if !e.exists(name) {
			w.failf("%s is deleted although another state has updated it since", name)
		}
	}
	e.mustSurvive = nil
	for _, name := range doomed {
		if e.exists(name) && !e.keepData {
			w.failf("%s is this command's own, and was not deleted", name)
		}
	}
	for name, config := range e.declaredBy {
		if h := e.holding(name); config == how.aim.config && !how.destroy {
			if p.converged() || e.owners[h] == nil {
				e.owners[h] = map[string]bool{}
			}
			e.owners[h][config], e.current[h] = true, true
		}
	}
}

// operations counts each stack's. An update with nothing to do is none.
func (e *estate) operations() map[string]int {
	counts := map[string]int{}
	for _, name := range estateNames {
		counts[name] = len(e.w.aws.In(e.now.aim.account, "").Operations(name))
	}
	return counts
}

func (e *estate) holding(name string) holding {
	return holding{e.now.aim.state, e.now.aim.account, name}
}

func (e *estate) exists(name string) bool {
	_, ok := e.w.aws.In(e.now.aim.account, "").Stack(name)
	return ok
}

// surelyOwned lists those of the chosen stacks that can only be the command's, and that no other state has ever had.
func (e *estate) surelyOwned(chosen func(name string) bool) (names []string) {
	for _, name := range estateNames {
		h, sure := e.holding(name), !e.crashes
		for _, state := range estateStates {
			sure = sure && (state == h.state || e.owners[holding{state, h.account, name}] == nil)
		}
		if sure && chosen(name) && len(e.owners[h]) == 1 && e.owners[h][e.now.aim.config] && e.exists(name) {
			names = append(names, name)
		}
	}
	return names
}

func (e *estate) sending(call awsfake.Call) {
	at, h := e.now.aim, e.holding(call.Stack)
	switch declared := e.declaredBy[call.Stack] == at.config; call.Action {
	case "CreateStack":
		twins := e.surelyOwned(func(name string) bool { return e.declaredBy[name] != at.config })
		if e.keepData && twins != nil && e.owners[h] == nil {
			e.w.failf("%s is created beside the orphans %v, which keep data", call.Stack, twins)
		}
	case "DeleteStack":
		switch e.deleted++; {
		case !e.now.destroy && (!e.now.prune || declared):
			e.w.failf("nobody asked for %s to be deleted", call.Stack)
		case call.Account != at.account:
			e.w.failf("%s in %s is deleted by a command aimed at %s", call.Stack, call.Account, at.account)
		case !declared && !e.owners[h][at.config]:
			e.w.failf("%s of %v is deleted by %s", call.Stack, e.owners[h], at.config)
		case !e.current[h] && e.exists(call.Stack):
			e.mustSurvive = append(e.mustSurvive, call.Stack)
		}
	}
}
