package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fatih/color"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// Style says how much of the results to print.
type Style struct {
	// Quiet prints only news.
	Quiet bool
	// Outputs prints each resource's outputs.
	Outputs bool
	// Tree prints each resource's inputs.
	Tree bool
}

// Resources drops the sources that were read without trouble.
func Resources(results []reconcile.Result) []reconcile.Result {
	return slices.DeleteFunc(slices.Clone(results), func(r reconcile.Result) bool { return r.Source && r.Err == nil })
}

// isNews reports whether cron should mail about r.
func isNews(r reconcile.Result) bool {
	spared := r.Status == reconcile.Blocked && r.Why != nil && r.Why.Reason == "ownership"
	return r.Err != nil || len(r.History) > 0 || r.Status == reconcile.Pending || r.Status == reconcile.Held || spared
}

// Results prints a pass's results to out, and its errors to errs.
func Results(out, errs *Stream, results []reconcile.Result, style Style) {
	if style.Quiet && !slices.ContainsFunc(results, isNews) {
		return
	}
	for _, g := range grouped(results) {
		r := g[0]
		if (style.Quiet || len(results) > many) && !isNews(r) && r.Status == reconcile.Converged {
			continue
		}
		word, colour := verdict(r)
		if word = out.paint(colour, word); len(g) == 1 {
			word += out.paint(color.Faint, where(r.Key))
		}
		if r.Status == reconcile.Held && len(g) == 1 {
			word += " at " + Short(r.Digest)
		}
		out.Line(g.subject()+":", word)
		out.members(g)
		out.details(r, style)
		if r.Err != nil {
			errs.Error(g.subject(), r.Err)
		}
	}
	if len(results) != 1 {
		out.Line(cmp.Or(tally(results, func(r reconcile.Result) string {
			word, _ := verdict(r)
			return word
		}), "no resources"))
	}
}

// Name says which resource a result is about.
func Name(r reconcile.Result) string { return Clean(r.Address) + where(r.Key) }

func where(key store.Key) string {
	if key.Name == "" {
		return ""
	}
	return " (" + Clean(key.Name) + " in " + key.Account + "/" + key.Region + ")"
}

func verdict(r reconcile.Result) (string, color.Attribute) {
	switch r.Status {
	case reconcile.Converged:
	case reconcile.Pending:
		if r.Why != nil { // "to update" would promise what this pass will not do
			return "pending", color.FgYellow
		}
		if r.Action == store.Unknown {
			return "known after apply", color.FgYellow
		}
		return "to " + string(r.Action), color.FgYellow
	case reconcile.Failed:
		return "failed", color.FgRed
	default:
		return strings.ReplaceAll(string(r.Status), "_", " "), color.FgYellow
	}
	ended := func(result store.Result) bool {
		return slices.ContainsFunc(r.History, func(e store.Entry) bool { return e.Result == result })
	}
	switch {
	case ended(store.NoEffect) && !ended(store.Succeeded):
		return "converged with no effect", color.FgGreen
	case r.Action != store.None:
		return string(r.Action) + "d", color.FgGreen
	case ended(store.Adopted):
		return "adopted", color.FgGreen
	}
	return "unchanged", color.Reset
}

func (s *Stream) details(r reconcile.Result, style Style) {
	for _, reason := range r.Reasons {
		s.Line(" ", wordReason(reason))
	}
	for _, message := range messages(r) {
		s.Line("  note:", indent(message, "    "))
	}
	for _, note := range r.Notes {
		// What is kept matters only when something is sent.
		if r.Action != store.None || r.Status != reconcile.Converged || !strings.HasPrefix(note, "keeps ") {
			s.Line("  note:", indent(note, "    "))
		}
	}
	if style.Tree && len(r.Contents) > 1 {
		s.tree(r)
	} else if r.Action != store.None && r.Err == nil {
		s.unpinned(r)
	}
	s.review(r)
	if style.Outputs && r.Status == reconcile.Converged {
		s.Values("  ", Offered(r.Key, r.Values), false)
	}
}

// messages lists what the pass added to the history, unless the error or the reasons say it already.
func messages(r reconcile.Result) []string {
	var said []string
	for _, e := range r.History {
		if e.Message != "" && (e.Result != store.Failed || r.Err == nil) && (e.Result != store.Noted || len(e.Reasons) == 0) {
			said = append(said, e.Message)
		}
	}
	return said
}
