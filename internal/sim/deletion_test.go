package sim

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/restack/restack/internal/addr"
	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/store"
)

// Resources of every kind enter and leave the config, and people prune and destroy them.
var _ = register(func(w *world) feature {
	if !w.oneIn(4) {
		return feature{}
	}
	return newDeletable(w).feature()
})

// TestDeletions plays only the moves that delete, which a whole run draws too seldom to chain.
func TestDeletions(t *testing.T) {
	eachSeed(t, func(w *world) {
		if w.deletable == nil {
			w.features = append(w.features, newDeletable(w).feature())
			w.write("restack.hcl", w.config())
		}
		w.run(launch{only: deletableBlocks})
		for range 10 {
			pick(w, w.deletable.resize, w.deletable.prune, w.deletable.prune, w.deletable.destroy, w.deletable.apply)()
			w.sleepRandomly()
		}
	})
}

var deletableBlocks = []string{"stack.spare", "stack_set.spare", "custom_resource.thing_spare"}

const maxDeletable = 2

type deletable struct {
	w     *world
	count int
	mu    sync.Mutex
	// made holds the id for each RequestId, and live what the provider has not deleted.
	made map[string]string
	live map[string]bool
	// deleters lists, by block, the processes that were told to delete.
	deleters map[string][]*process
}

func newDeletable(w *world) *deletable {
	const function = "arn:aws:lambda:us-east-1:123456789012:function:spare"
	s := &deletable{w: w, count: maxDeletable, made: map[string]string{}, live: map[string]bool{}, deleters: map[string][]*process{}}
	w.deletable, w.vars["spares"] = s, strconv.Itoa(s.count)
	w.aws.SetFunction(function, s.handle)
	w.aws.CreateBucket("spare", awsfake.Bucket{})
	w.aws.PutObject("spare", "t.yaml", []byte("Resources:\n  T: {Type: AWS::SNS::Topic}\n"))
	w.blocks = append(w.blocks, fmt.Sprintf(`variable "spares" { type = number }
stack "spare" {
  count    = var.spares
  template = "s3://spare/t.yaml"
}
stack_set "spare" {
  count    = var.spares
  template = "s3://spare/t.yaml"
  accounts = ["999999999999"]
  regions  = ["us-east-1"]
}
custom_resource "thing_spare" {
  count           = var.spares
  mode            = %q
  service_token   = %q
  artifact_bucket = "spare"
}`, pick(w, "stack", "direct"), function))
	return s
}

func (s *deletable) feature() feature {
	return feature{moves: []move{{2, s.resize}, {2, s.prune}, {1, s.destroy}}, sending: s.sending, check: s.check}
}

func (s *deletable) resize() {
	s.count = s.w.random.IntN(maxDeletable + 1)
	s.w.vars["spares"] = strconv.Itoa(s.count)
	s.w.logf("there are %d spares of each kind", s.count)
}

func (s *deletable) apply() { s.w.start(s.w.randomLaunch()) }
func (s *deletable) prune() {
	s.startDeletion(pick(s.w, deletableBlocks...), launch{prune: true}, true)
}
func (s *deletable) destroy() {
	s.startDeletion(pick(s.w, deletableBlocks...), launch{destroy: true}, true)
}

func (s *deletable) startDeletion(block string, how launch, mayCrash bool) {
	if how.only = []string{block}; mayCrash {
		crash := s.w.randomLaunch()
		how.crashAt, how.crashAfterEffect = crash.crashAt, crash.crashAfterEffect
	}
	s.w.logf("someone deletes from %s (prune: %t)", block, how.prune)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deleters[block] = append(s.deleters[block], s.w.start(how))
}

// sending demands that each deletion in a journal was put there by a process that had been asked to.
func (s *deletable) sending(call awsfake.Call) {
	if !call.IsWrite() || !strings.Contains(call.Stack+call.Target, "spare") {
		return
	}
	snapshot, err := s.w.records.Snapshot(s.w.t.Context())
	if s.w.failOn(err); err != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, rec := range snapshot.Records {
		if op := rec.Pending; op != nil && op.Action == store.Delete &&
			!slices.ContainsFunc(s.deleters[addr.Block(rec.Address)], func(p *process) bool { return p.ranAt(op.Started) }) {
			s.w.failf("nobody asked for %s, which deletes %s", op.Token, rec.Address)
		}
	}
}

func (s *deletable) handle(ctx context.Context, payload []byte) ([]byte, error) {
	return s.w.answer(ctx, payload, func(e providerEvent) string {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.made[e.RequestID] == "" {
			id := cmp.Or(e.PhysicalResourceID, fmt.Sprint("spare-", len(s.made)))
			s.w.logf("the spares' provider gets %s %s", e.RequestType, id)
			if s.made[e.RequestID], s.live[id] = id, true; e.RequestType == "Delete" {
				delete(s.live, id)
			}
		}
		return s.made[e.RequestID]
	})
}

// check demands that a last prune leaves exactly what is configured: nothing has been made twice, or has lost its record.
func (s *deletable) check() {
	for _, block := range deletableBlocks {
		s.startDeletion(block, launch{prune: true}, false)
		s.w.running.Wait()
	}
	for i := range maxDeletable {
		name := fmt.Sprint("spare-", i)
		_, hasStack := s.w.aws.Stack(name)
		set, hasSet := s.w.aws.StackSet(name)
		if wanted := i < s.count; hasStack != wanted || hasSet != wanted || hasSet && len(set.Instances) != 1 {
			s.w.failf("of %d spares, %s exists as a stack: %t, and as a set: %t, with %d instances", s.count, name, hasStack, hasSet, len(set.Instances))
		}
	}
	recorded := map[string]bool{}
	for _, rec := range s.w.snapshot() {
		if addr.Block(rec.Address) == "custom_resource.thing_spare" {
			recorded[rec.ID] = true
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(recorded) != s.count || !maps.Equal(recorded, s.live) {
		s.w.failf("of %d spares, the provider has %v and the state %v", s.count, s.live, recorded)
	}
}
