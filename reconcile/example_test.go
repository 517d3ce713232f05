package reconcile_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// board is a Kind whose resources are texts in memory, by name.
type board map[string]string

// Run may be given a job twice, so it must be safe to repeat.
func (b board) Run(_ context.Context, job *reconcile.Job) (reconcile.Outcome, error) {
	var text *string
	if err := json.Unmarshal(job.Request, &text); err != nil {
		return reconcile.Outcome{}, err
	}
	name := job.Record.Key.Name
	if text == nil {
		delete(b, name)
		return reconcile.Outcome{End: reconcile.Done, Live: &store.Live{}}, nil
	}
	b[name] = *text
	return reconcile.Outcome{End: reconcile.Done, Live: &store.Live{ID: name}}, nil
}

func (board) PrepareDelete(context.Context, *store.Record) (json.RawMessage, error) {
	return json.RawMessage("null"), nil
}

// notice is the Spec of one text.
type notice struct {
	board board
	text  string
}

func (n notice) Observe(_ context.Context, view reconcile.View) (*reconcile.Observation, error) {
	_, exists := n.board[view.Record.Key.Name]
	return &reconcile.Observation{
		Revision: store.Revision{Inputs: []store.Input{view.Input("text", reconcile.Text{Value: n.text})}},
		Exists:   exists,
		Live:     view.Record.Live,
		Prepare:  func(context.Context, reconcile.Change) (json.RawMessage, error) { return json.Marshal(n.text) },
	}, nil
}

// Three passes over a kind of one's own. Only a change causes a write.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	state, err := store.Open(ctx, store.Options{Path: filepath.Join(dir, "state.db")})
	if err != nil {
		log.Fatal(err)
	}

	engine, notices := reconcile.New(state, 0), board{}
	key := store.Key{Kind: "notice", Account: "shop", Region: "front", Name: "door"}
	for _, text := range []string{"open", "open", "closed"} {
		results, err := engine.Apply(ctx, reconcile.Pass{
			Kinds: map[string]reconcile.Kind{key.Kind: notices},
			Nodes: []reconcile.Node{{
				Address: "notice.door",
				Name:    key.Name,
				Locate:  func(context.Context) (store.Key, error) { return key, nil },
				Resolve: func(context.Context, reconcile.Upstream) (reconcile.Spec, error) { return notice{notices, text}, nil },
			}},
		})
		if err != nil {
			log.Fatal(err)
		}
		r := results[0]
		fmt.Println(r.Action, r.Status, notices["door"], r.Reasons)
	}
	// Output:
	// create converged open [{it does not exist  }]
	// none converged open []
	// update converged closed [{text open closed}]
}
