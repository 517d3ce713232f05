package report

import (
	"slices"
	"strings"

	"github.com/fatih/color"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// tree prints a resource's inputs, each below the template that names it, with a star on those that moved.
func (s *Stream) tree(r reconcile.Result) {
	s.Line("  inputs:")
	for _, c := range r.Contents {
		mark, label := " ", place(c.Location)
		if label == "" {
			label = Clean(c.Name[strings.LastIndex(c.Name, " ")+1:])
		}
		if slices.ContainsFunc(r.Reasons, func(reason store.Reason) bool { return reason.Input == c.Location }) {
			mark, label = s.paint(color.FgYellow, "*"), s.paint(color.FgYellow, label)
		}
		parts := []string{" ", mark, strings.Repeat("  ", c.Depth) + c.Kind, label}
		switch {
		case !c.Tracked:
			parts = append(parts, s.paint(color.Faint, "(untracked: "+Clean(c.Reason)+")"))
		case !c.Pinned && c.Reason != "":
			parts = append(parts, "(unpinned: "+Clean(c.Reason)+")")
		}
		s.Line(parts...)
	}
}

// unpinned warns of what may not be deployed as it was hashed.
func (s *Stream) unpinned(r reconcile.Result) {
	var said []string
	for _, c := range r.Contents {
		if c.Tracked && !c.Pinned && c.Reason != "" && !slices.Contains(said, c.Location) {
			said = append(said, c.Location)
			s.Line("  note:", place(c.Location), "is unpinned:", Clean(c.Reason))
		}
	}
}
