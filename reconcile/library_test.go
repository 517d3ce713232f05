package reconcile_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"testing"

	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

type specFunc func(context.Context, reconcile.View) (*reconcile.Observation, error)

func (f specFunc) Observe(ctx context.Context, view reconcile.View) (*reconcile.Observation, error) {
	return f(ctx, view)
}

type resolver = func(context.Context, reconcile.Upstream) (reconcile.Spec, error)

func resolvesTo(spec reconcile.Spec) resolver {
	return func(context.Context, reconcile.Upstream) (reconcile.Spec, error) { return spec, nil }
}

// editObservations has edit see each observation of the node.
func editObservations(n *reconcile.Node, edit func(*reconcile.Observation)) {
	resolve := n.Resolve
	n.Resolve = func(ctx context.Context, up reconcile.Upstream) (reconcile.Spec, error) {
		spec, err := resolve(ctx, up)
		return specFunc(func(ctx context.Context, view reconcile.View) (*reconcile.Observation, error) {
			obs, err := spec.Observe(ctx, view)
			if err == nil {
				edit(obs)
			}
			return obs, err
		}), err
	}
}

// posting is a pass that puts the text on the board's door.
func posting(b board, text string, hold ...reconcile.Rule) reconcile.Pass {
	key := store.Key{Kind: "notice", Account: "shop", Region: "front", Name: "door"}
	return reconcile.Pass{
		Kinds: map[string]reconcile.Kind{key.Kind: b},
		Nodes: []reconcile.Node{{
			Address: "notice.door", Name: key.Name, Hold: hold, Resolve: resolvesTo(notice{b, text}),
			Locate: func(context.Context) (store.Key, error) { return key, nil },
		}},
	}
}

// post returns the error of the pass or of its one node, too.
func post(w *passtest.World, pass reconcile.Pass) (reconcile.Result, error) {
	results, err := reconcile.New(w.State(), 0).Apply(w.Context(), pass)
	r := resultFor(results, "notice.door")
	return r, errors.Join(err, r.Err)
}

func TestNilFromACallerIsAnError(t *testing.T) {
	observesNothing := specFunc(func(context.Context, reconcile.View) (*reconcile.Observation, error) { return nil, nil })
	for name, omit := range map[string]func(*reconcile.Pass){
		"Locate":      func(p *reconcile.Pass) { p.Nodes[0].Locate = nil },
		"Resolve":     func(p *reconcile.Pass) { p.Nodes[0].Resolve = nil },
		"Spec":        func(p *reconcile.Pass) { p.Nodes[0].Resolve = resolvesTo(nil) },
		"Observation": func(p *reconcile.Pass) { p.Nodes[0].Resolve = resolvesTo(observesNothing) },
		"Kind":        func(p *reconcile.Pass) { p.Kinds["notice"] = nil },
		"Prepare": func(p *reconcile.Pass) {
			editObservations(&p.Nodes[0], func(obs *reconcile.Observation) { obs.Prepare = nil })
		},
	} {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				b := board{}
				for _, text := range []string{"open", "closed"} {
					was, broken := b["door"], posting(b, text)
					omit(&broken)
					if r, err := post(w, broken); err == nil || b["door"] != was {
						w.Fatalf("it is %s with no error, and the door says %q", r.Status, b["door"])
					}
					// The other ways in must not panic either.
					engine := reconcile.New(w.State(), 0)
					broken.Diff, broken.Preview, broken.Addresses = true, true, []string{"notice.door"}
					_, _ = engine.Plan(w.Context(), broken)
					_, _ = engine.Rollback(w.Context(), broken, "")

					if _, err := post(w, posting(b, text)); err != nil || b["door"] != text {
						w.Fatalf("once mended the door says %q: %v", b["door"], err)
					}
				}
			})
		})
	}
}

func TestNilPreviewHoldsAnUpdate(t *testing.T) {
	for rule, want := range map[reconcile.Rule]answer{
		reconcile.HoldStateful:    {held, "hold", ""},
		reconcile.HoldDestructive: {held, "hold", ""},
		reconcile.HoldOutside:     {status: converged},
	} {
		t.Run(string(rule), func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) {
				b := board{}
				if r, err := post(w, posting(b, "open", rule)); err != nil || r.Status != converged {
					w.Fatalf("a create is %s: %v", r.Status, err)
				}
				r, err := post(w, posting(b, "closed", rule))
				if w.Must(err); answerOf(r) != want || (b["door"] == "open") != (want.status == held) {
					w.Fatalf("an update is %v, and the door says %q", answerOf(r), b["door"])
				}
				w.Approve("notice.door")
				if _, err := post(w, posting(b, "closed", rule)); err != nil || b["door"] != "closed" {
					w.Fatalf("once approved the door says %q: %v", b["door"], err)
				}
			})
		})
	}
}

// watchedKind calls before ahead of each job, which ends there on an error.
type watchedKind struct {
	reconcile.Kind
	before func(*reconcile.Job) error
}

func (k watchedKind) Run(ctx context.Context, job *reconcile.Job) (reconcile.Outcome, error) {
	if err := k.before(job); err != nil {
		return reconcile.Outcome{}, err
	}
	return k.Kind.Run(ctx, job)
}

// Like a provider, the board cannot tell whether a request has reached it.
func TestKindThatCannotTellIsResentItsRequest(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		b := board{}
		var tokens, texts []string
		watched := func(text string, end error) reconcile.Pass {
			pass := posting(b, text)
			pass.Kinds["notice"] = watchedKind{b, func(job *reconcile.Job) error {
				var text string
				err := json.Unmarshal(job.Request, &text)
				tokens, texts = append(tokens, job.Token), append(texts, text)
				return errors.Join(err, end)
			}}
			return pass
		}
		_, _ = post(w, watched("good", nil))
		_, _ = post(w, watched("bad", errors.New("no reply")))
		_, err := post(w, watched("good", nil))
		if w.Must(err); !slices.Equal(texts, []string{"good", "bad", "bad", "good"}) || tokens[1] != tokens[2] {
			w.Fatalf("it was given %q under %q", texts, tokens)
		}
	})
}
