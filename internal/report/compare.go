package report

import (
	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// Comparison is how two revisions of a resource differ.
type Comparison struct {
	Record *store.Record
	// From and To are digests.
	From, To string
	Changes  []store.Reason
	Diffs    []reconcile.Diff
}

// Comparison prints each value whole, since two long ones may differ only at the end.
func (s *Stream) Comparison(c Comparison) {
	s.Line(Clean(c.Record.Address)+where(c.Record.Key)+":", Short(c.From), "->", Short(c.To))
	if len(c.Changes) == 0 {
		s.Line("  no differences")
	}
	whole := func(value string) string { return Clean(hashes.ReplaceAllString(value, "$1")) }
	for _, r := range c.Changes {
		switch input := place(r.Input) + ":"; {
		case r.From == "":
			s.Line(" ", input, "added", whole(r.To))
		case r.To == "":
			s.Line(" ", input, "removed", whole(r.From))
		case r.From == secret.Masked && r.To == secret.Masked:
			s.Line(" ", wordReason(r))
		default:
			s.Line(" ", input, whole(r.From), "->", whole(r.To))
		}
	}
	s.diffs(c.Diffs)
}

type comparison struct {
	identity
	From    string         `json:"from"`
	To      string         `json:"to"`
	Changes []store.Reason `json:"changes"`
	Diffs   []diff         `json:"diffs"`
}

// ComparisonsJSON prints what the diff command has found.
func ComparisonsJSON(s *Stream, all []Comparison) error {
	resources := []comparison{}
	for _, c := range all {
		out := comparison{identify(c.Record.Address, c.Record.Key), c.From, c.To, orEmpty(c.Changes), []diff{}}
		for _, d := range c.Diffs {
			out.Diffs = append(out.Diffs, diff{d.Name, unified(d)})
		}
		resources = append(resources, out)
	}
	return JSON(s, struct {
		FormatVersion int          `json:"format_version"`
		Resources     []comparison `json:"resources"`
	}{formatVersion, resources})
}
