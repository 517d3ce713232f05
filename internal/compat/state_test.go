package compat

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

const stored = "testdata/format1/"

// install puts a copy of the stored key in the world, and of the state file too if asked.
func install(w *passtest.World, withState bool) store.Options {
	path := statePath(w)
	w.Write(filepath.Join(".restack", "state.key"), string(read(w.T, stored+"state.key")))
	if withState {
		zip, err := gzip.NewReader(bytes.NewReader(read(w.T, stored+"state.db.gz")))
		w.Must(err)
		data, err := io.ReadAll(zip)
		w.Must(err)
		w.Must(os.WriteFile(path, data, 0o600))
	}
	return store.Options{Path: path}
}

// leaves returns each scalar of a JSON document by its path.
func leaves(w *passtest.World, data []byte) map[string]string {
	var root any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	w.Must(decoder.Decode(&root))
	found := map[string]string{}
	var walk func(string, any)
	walk = func(path string, value any) {
		switch v := value.(type) {
		case map[string]any:
			for key, child := range v {
				walk(path+"/"+key, child)
			}
		case []any:
			for i, child := range v {
				walk(fmt.Sprint(path, "/", i), child)
			}
		default:
			found[path] = fmt.Sprintf("%T %v", v, v)
		}
	}
	walk("", root)
	return found
}

func storedDump(w *passtest.World) (d dump) {
	w.Must(json.Unmarshal(read(w.T, stored+"dump.json"), &d))
	return d
}

// whole checks that a state holds all that was stored. It may have new fields.
func whole(w *passtest.World, opts store.Options) {
	state, err := store.Open(w.Context(), opts)
	w.Must(err)
	got := leaves(w, dumpOf(w, state))
	for path, want := range leaves(w, read(w.T, stored+"dump.json")) {
		if got[path] != want {
			w.Errorf("%s is %q, want %q", path, got[path], want)
		}
	}
	if problems, err := state.Check(w.Context()); err != nil || len(problems) > 0 {
		w.Errorf("Check says %q, %v", problems, err)
	}
	for _, revision := range storedDump(w).Records["stack.app"].Revisions {
		_, err := state.Blob(w.Context(), revision.Contents[0].SHA256)
		w.Must(err)
	}
}

func TestStateOpensWhole(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) { whole(w, install(w, true)) })
}

func TestStateInS3OpensWhole(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		opts, objects := inS3(w), map[string][]byte{}
		w.Must(json.Unmarshal(read(w.T, stored+"objects.json"), &objects))
		for key, body := range objects {
			w.AWS.PutObject("states", key, body)
		}
		whole(w, opts)
	})
}

func TestBackupRestores(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		opts := install(w, false)
		_, err := store.Restore(w.Context(), opts, store.RestoreOptions{File: stored + "state.backup"})
		w.Must(err)
		whole(w, opts)
	})
}

func TestNoDigestMoves(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		install(w, true)
		arrange(w)
		publish(w, 2)
		got := map[string]string{}
		var recipe config.Deploy
		w.Must(json.Unmarshal(w.Records(solo)[0].Recipe, &recipe))
		for _, r := range append(w.Plan().All, w.Pass(with(w, recipe, (*reconcile.Engine).Plan), reconcile.Pass{}).All...) {
			got[r.Address] = r.Digest
		}
		for address, rec := range storedDump(w).Records {
			want := rec.Applied
			switch {
			case rec.Hold != nil:
				want = &rec.Hold.Revision
			case rec.Pending != nil:
				want = &rec.Pending.Revision
			case rec.Failure != nil:
				want = &rec.Failure.Revision
			}
			if got[address] != want.Digest {
				w.Errorf("%s has digest %q, want %q: an upgrade would redeploy it", address, got[address], want.Digest)
			}
		}
	})
}

func TestStoredJournalIsSent(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		install(w, true)
		arrange(w)
		w.Pass((*reconcile.Engine).Apply, only("stack.pending")).Want("stack.pending", reconcile.Converged, store.Create)
		w.Writes("CreateStack")
		got, want := w.Records("stack.pending")[0].History[0].Token, storedDump(w).Records["stack.pending"].Pending.Token
		if got != want {
			w.Errorf("the token is %q, want %q", got, want)
		}
	})
}

// compared matches the hashes that a later pass works out again, and compares.
var compared = regexp.MustCompile(`/baseline/|/fingerprint$|/state/template$|/policy$`)

// The store passes a kind's state and request through unread, so a renamed field there shows only in what is written.
func TestKindsWriteTheSameFields(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		live(w)
		got := leaves(w, dumpOf(w, w.State()))
		for path, want := range leaves(w, read(w.T, stored+"dump.json")) {
			if strings.HasPrefix(path, "/records/stack.adopted/history/0/reasons/1/") {
				continue // a stack that matches is now updated only for one reason, --force
			}
			if value, ok := got[path]; !ok {
				w.Errorf("%s is no longer written, so what is stored there would be lost", path)
			} else if compared.MatchString(path) && value != want {
				w.Errorf("%s is %s, want %s: an upgrade would take it for someone else's change", path, value, want)
			}
		}
	})
}
