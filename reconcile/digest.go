package reconcile

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/restack/restack/internal/hashing"
	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/store"
)

const unknownValue = "known after apply"

// digest sorts the inputs and hashes them. Changing it would redeploy every stack.
func digest(inputs []store.Input) string {
	slices.SortFunc(inputs, func(a, b store.Input) int { return strings.Compare(a.Name, b.Name) })
	fields := make([]string, 0, 2*len(inputs))
	for _, in := range inputs {
		fields = append(fields, in.Name, in.Value)
	}
	return "sha256:" + hashing.Fields(fields...)
}

func shortDigest(digest string) string { return strings.TrimPrefix(digest, "sha256:")[:12] }

// tokenPrefix is how every token for a revision starts.
func tokenPrefix(digest string) string {
	return "restack-" + strings.TrimPrefix(digest, "sha256:")[:16] + "-"
}

// newToken adds an attempt id, since the digest alone collides on A, B, A.
func newToken(digest string) string {
	var attempt [8]byte
	_, _ = rand.Read(attempt[:]) // documented never to fail
	return tokenPrefix(digest) + hex.EncodeToString(attempt[:])
}

// difference lists the inputs that moved. Of a partial list it reports none as gone.
func difference(from, to []store.Input, partial bool) []store.Reason {
	old := make(map[string]store.Input, len(from))
	for _, in := range from {
		old[in.Name] = in
	}
	var reasons []store.Reason
	for _, in := range to {
		was, had := old[in.Name]
		delete(old, in.Name)
		if had && was.Value == in.Value {
			continue
		}
		// A value that has only now become secret must not show as its old self.
		hide := was.Secret || in.Secret
		r := store.Reason{Input: cmp.Or(in.Label, in.Name), To: shown(in, hide)}
		if had {
			r.From = shown(was, hide)
		}
		// One object that is used twice moved once.
		if !slices.Contains(reasons, r) {
			reasons = append(reasons, r)
		}
	}
	for _, was := range from {
		if _, gone := old[was.Name]; gone && !partial {
			reasons = append(reasons, store.Reason{Input: cmp.Or(was.Label, was.Name), From: shown(was, was.Secret)})
		}
	}
	return reasons
}

func shown(in store.Input, hide bool) string {
	if hide && in.Value != unknownValue {
		return secret.Masked
	}
	return cmp.Or(in.Value, `""`)
}

// Runs reports whether Token shows that the resource runs the revision with these inputs.
func (o *Observation) Runs(inputs []store.Input) bool {
	return o.Token != "" && strings.HasPrefix(o.Token, tokenPrefix(digest(inputs)))
}

// stamp also covers the changes that the digest does not, and restack's own last operation, which not every kind can see.
func stamp(rec *store.Record, obs *Observation) string {
	text := obs.Stamp
	if len(obs.Adjust) > 0 {
		text += " " + hashing.Bytes(fmt.Appendf(nil, "%q", obs.Adjust))
	}
	for _, e := range slices.Backward(rec.History) {
		if e.Token != "" {
			return text + " " + e.Token
		}
	}
	return text
}
