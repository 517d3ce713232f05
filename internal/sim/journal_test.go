package sim

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/restack/restack/customres"
	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/store"
)

// Each write is matched with the journal as it is sent, and each operation must have had a cause.
var _ = register(func(w *world) feature {
	l := &journalChecker{w: w, sent: map[string][]*store.Operation{}}
	return feature{sending: l.sending, check: func() {
		for _, s := range w.stacks {
			l.checkOperations(s)
			l.checkCauses(s)
		}
	}}
})

var validToken = regexp.MustCompile(`^restack-[0-9a-f]{16}-[-a-zA-Z0-9]{1,103}$`)

// createdID is a checkpoint in a stored request, and no part of any call.
var createdID = regexp.MustCompile(`"created":"[^"]*",`)

type journalChecker struct {
	w  *world
	mu sync.Mutex
	// sent lists by stack the journal entries for which a call was made, oldest first.
	sent map[string][]*store.Operation
}

func (l *journalChecker) sending(call awsfake.Call) {
	if !slices.Contains([]string{"CreateStack", "UpdateStack", "DeleteStack", "ContinueUpdateRollback"}, call.Action) {
		return
	}
	if !validToken.MatchString(call.Token) {
		l.w.failf("%s on %s has the token %q", call.Action, call.Stack, call.Token)
	}
	key := newTestStack(call.Stack).key()
	if strings.HasPrefix(call.Stack, "thing") {
		key.Kind = customres.KindName
	}
	rec, err := l.w.records.Get(l.w.t.Context(), key)
	if err != nil || rec.Pending == nil || !strings.HasPrefix(call.Token, rec.Pending.Token) {
		l.w.failf("%s on %s was sent with %s, which is not in the journal (%v)", call.Action, call.Stack, call.Token, err)
		return
	}
	if len(rec.Pending.Reasons) == 0 && rec.Pending.Action != store.Delete {
		l.w.failf("%s names no reason", call.Token)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if first := l.entry(call.Stack, call.Token); first == nil {
		l.sent[call.Stack] = append(l.sent[call.Stack], rec.Pending)
	} else if was, now := l.calls(first), l.calls(rec.Pending); was != now {
		l.w.failf("%s was resent with another request:\n%.2000s\n%.2000s", call.Token, was, now)
	}
}

// calls returns the parts of a stored request that are sent. A checkpoint may spell the rest anew.
func (l *journalChecker) calls(op *store.Operation) string {
	var request struct{ First, Call, Wrapped json.RawMessage }
	l.w.failOn(json.Unmarshal(op.Request, &request))
	text := string(request.First) + string(request.Call) + string(request.Wrapped)
	if text == "" {
		l.w.failf("%s stores no call", op.Token)
	}
	return createdID.ReplaceAllString(text, "")
}

func (l *journalChecker) entry(stack, token string) *store.Operation {
	for _, op := range l.sent[stack] {
		if strings.HasPrefix(token, op.Token) {
			return op
		}
	}
	return nil
}

func (l *journalChecker) checkOperations(s *testStack) {
	var before, last awsfake.Operation // anyone's, and restack's
	used := map[string]bool{}
	for _, op := range l.w.aws.Operations(s.name) {
		if byRestack(op) {
			if used[op.Token] {
				l.w.failf("%s started two operations on %s", op.Token, s.name)
			}
			used[op.Token] = true
			if op.Kind == "DELETE_STACK" && (before.Kind != "CREATE_STACK" || !byRestack(before) || succeeded(before)) {
				l.w.failf("%s deleted %s, which was not restack's failed create", op.Token, s.name)
			}
			if deploys(op) {
				l.checkFresh(s, op, last.Ended)
				last = op
			}
		}
		if op.Outcome == "DELETE_COMPLETE" && !byRestack(op) {
			// A token lives as long as its stack, so a create that is still in the journal is sent again.
			clear(used)
			last = awsfake.Operation{}
		}
		before = op
	}
}

// checkFresh demands inputs read after the operation before had ended. Only waiting in the journal may age them.
func (l *journalChecker) checkFresh(s *testStack, op awsfake.Operation, since time.Time) {
	entry := l.entry(s.name, op.Token)
	if entry == nil {
		return // reported when it was sent
	}
	until := entry.Started
	for name, values := range s.values {
		if !values.had(op.Parameters[name], since, until) {
			l.w.failf("%s gave %s the old value %s=%s", op.Token, s.name, name, op.Parameters[name])
		}
	}
	if s.unpinned {
		until = op.Started
	}
	if !s.editions.had(edition(op.Template), since, until) {
		l.w.failf("%s gave %s the old template %s", op.Token, s.name, edition(op.Template))
	}
}

// checkCauses looks at each revision that was sent again right after an operation on it.
func (l *journalChecker) checkCauses(s *testStack) {
	sent, ops := l.sent[s.name], l.w.aws.Operations(s.name)
	for i := 1; i < len(sent); i++ {
		first, again := sent[i-1], sent[i]
		at := slices.IndexFunc(ops, func(op awsfake.Operation) bool { return op.Token == first.Token })
		if at < 0 || first.Revision.Digest != again.Revision.Digest {
			continue
		}
		updatedByHand := at+1 < len(ops) && !byRestack(ops[at+1]) && !ops[at+1].Started.After(again.Started)
		overwritten := s.unpinned && len(s.editions.between(first.Started.Add(-time.Minute), again.Started)) > 1
		switch {
		case updatedByHand || overwritten:
		case succeeded(ops[at]):
			l.w.failf("%s repeats %s on %s, although nothing changed", again.Token, first.Token, s.name)
		case again.Started.Sub(ops[at].Ended) < 5*time.Minute && !l.w.changed(s, first.Started, again.Started):
			l.w.failf("%s repeats the failed %s on %s without waiting", again.Token, first.Token, s.name)
		}
	}
}
