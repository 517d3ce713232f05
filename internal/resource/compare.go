package resource

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"

	"github.com/restack/restack/internal/bundle"
	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// Revisions lists all that a record has, with the newest first. A digest may be there twice.
func Revisions(rec *store.Record) (all []store.Revision) {
	if rec.Pending != nil && rec.Pending.Revision.Digest != "" {
		all = append(all, rec.Pending.Revision)
	}
	if rec.Hold != nil {
		all = append(all, rec.Hold.Revision)
	}
	if rec.Failure != nil && rec.Failure.Revision.Digest != "" {
		all = append(all, rec.Failure.Revision)
	}
	if rec.Applied != nil {
		all = append(all, *rec.Applied)
	}
	for _, r := range slices.Backward(rec.Revisions) {
		all = append(all, r)
	}
	return all
}

// Compare says how two of a record's revisions differ, from the state alone and with secrets masked.
func Compare(ctx context.Context, state *store.Store, rec *store.Record, from, to *store.Revision) ([]store.Reason, []reconcile.Diff, error) {
	known := secretsOf(rec, state.Hash)
	before, after := valuesOf(from), valuesOf(to)
	var changes []store.Reason
	for _, name := range Union(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		was, is := before[name], after[name]
		if was.Name == is.Name && was.Value == is.Value {
			continue
		}
		// One object that is used twice moved once.
		if r := (store.Reason{Input: cmp.Or(is.Label, was.Label, name), From: known.show(was), To: known.show(is)}); !slices.Contains(changes, r) {
			changes = append(changes, r)
		}
	}
	diffs, err := bundle.DiffStored(ctx, state, from, to)
	for i, d := range diffs {
		diffs[i].Old, diffs[i].New = known.mask(d.Old), known.mask(d.New)
	}
	return changes, diffs, err
}

// valuesOf returns a revision's inputs by name, with the parameters that it kept.
func valuesOf(r *store.Revision) map[string]store.Input {
	values := map[string]store.Input{}
	for key, value := range r.Kept {
		if name := "parameters." + key; value != cfn.NoEchoValue {
			values[name] = store.Input{Name: name, Value: value}
		}
	}
	for _, in := range r.Inputs {
		values[in.Name] = in
	}
	return values
}

// knownSecrets is what a record tells of its secrets. Of most it has only a keyed hash.
type knownSecrets struct {
	names, hashes map[string]bool
	texts         []string
	hash          func(string) string
}

func secretsOf(rec *store.Record, hash func(string) string) knownSecrets {
	known := knownSecrets{names: map[string]bool{}, hashes: map[string]bool{}, hash: hash}
	for _, r := range Revisions(rec) {
		for _, in := range r.Inputs {
			if in.Secret {
				known.names[in.Name], known.hashes[in.Value] = true, true
			}
		}
		for key, value := range r.Kept {
			if value == cfn.NoEchoValue {
				known.names["parameters."+key] = true
			}
		}
	}
	for _, v := range rec.Values.Outputs {
		if v.Secret {
			known.texts = append(known.texts, v.Text())
		}
	}
	if rec.Pending != nil {
		known.texts = append(known.texts, rec.Pending.Secrets...)
	}
	return known
}

// show hides a value that is secret in any revision, since it may have been the same before it was.
func (k knownSecrets) show(in store.Input) string {
	switch {
	case in.Name == "":
		return ""
	case k.names[in.Name]:
		return secret.Masked
	}
	return cmp.Or(k.mask(in.Value), `""`)
}

// candidates match the parts of a text that may be one value.
var candidates = []*regexp.Regexp{
	regexp.MustCompile(`(?s)(.+)`),
	regexp.MustCompile(`(?m): +(.*\S)`),
	regexp.MustCompile(`"([^"\n]+)"`),
	regexp.MustCompile(`'([^'\n]+)'`),
	regexp.MustCompile(`([^\s"',{}\[\]]+)`),
	regexp.MustCompile(`([^\s"',{}\[\]:=@/;&?]+)`),
}

// mask also finds, by its hash, a secret that a template or another input spells out.
func (k knownSecrets) mask(text string) string {
	found := slices.Clip(k.texts)
	for i := 0; i < len(candidates) && len(k.hashes) > 0; i++ {
		for _, match := range candidates[i].FindAllStringSubmatch(text, -1) {
			if !slices.Contains(found, match[1]) && k.hashes[k.hash(match[1])] {
				found = append(found, match[1])
			}
		}
	}
	return secret.Mask(text, found)
}
