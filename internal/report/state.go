package report

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/restack/restack/customres"
	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// Offered returns the values that the output command shows for a resource.
func Offered(key store.Key, v store.Values) map[string]store.Value {
	if key.Kind != customres.KindName {
		return v.Outputs
	}
	all := maps.Clone(v.Fields)
	for name, value := range v.Outputs {
		all["data."+name] = value
	}
	return all
}

// Masked returns v, or a stand-in if it is secret and not to be shown.
func Masked(v store.Value, show bool) store.Value {
	if v.Secret && !show {
		return store.StringValue(secret.Masked, true)
	}
	return v
}

// Values prints one line for each value.
func (s *Stream) Values(prefix string, values map[string]store.Value, show bool) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		s.Line(Clean(prefix+key), "=", Clean(Masked(values[key], show).Text()))
	}
}

func (s *Stream) table(rows [][]string) {
	w := tabwriter.NewWriter(s, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		_, _ = io.WriteString(w, strings.Join(row, "\t")+"\n") // kept for Err
	}
	_ = w.Flush() // kept for Err
}

// Status prints a table of resources, then what is wrong with any.
func (s *Stream) Status(results []reconcile.Result) {
	rows := [][]string{{"ADDRESS", "STATUS", "NAME", "ACCOUNT", "REGION", "REVISION"}}
	for _, r := range results {
		rows = append(rows, []string{Clean(r.Address), string(r.Status), Clean(r.Key.Name), r.Key.Account, r.Key.Region, cmp.Or(Short(r.Digest), "-")})
	}
	s.table(rows)
	for _, g := range grouped(results) {
		if r := g[0]; r.Err != nil {
			s.Line()
			s.Error(g.subject(), r.Err)
		} else if len(r.Notes) > 0 {
			s.Line()
			s.Line(g.subject()+":", indent(strings.Join(r.Notes, "\n"), "  "))
		}
	}
	if len(results) > many {
		s.Line()
		s.Line(tally(results, func(r reconcile.Result) string { return string(r.Status) }))
	}
}

// History prints what happened to a resource, newest first.
func (s *Stream) History(rec *store.Record) {
	s.Line(Clean(rec.Address) + where(rec.Key))
	if len(rec.History) == 0 {
		s.Line("  no operations yet")
	}
	for _, e := range slices.Backward(rec.History) {
		parts := []string{" ", e.Time.UTC().Format(time.RFC3339), string(e.Action), strings.ReplaceAll(string(e.Result), "_", " "), Short(e.Digest), e.Token}
		s.Line(slices.DeleteFunc(parts, func(part string) bool { return part == "" || part == string(store.None) })...)
		for _, reason := range e.Reasons {
			s.Line("   ", wordReason(reason))
		}
		if e.Message != "" {
			s.Line("   ", indent(e.Message, "    "))
		}
	}
}
