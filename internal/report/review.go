package report

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/fatih/color"

	"github.com/restack/restack/reconcile"
)

// Held shows a person what they are about to approve.
func (s *Stream) Held(r reconcile.Result) {
	s.Line(Name(r), "is held at", Short(r.Digest))
	for _, reason := range r.Reasons {
		s.Line(" ", wordReason(reason))
	}
	// The last note says how to approve.
	for _, why := range r.Notes[:max(len(r.Notes)-1, 0)] {
		s.Line(" ", s.paint(color.FgYellow, indent(why, "    ")))
	}
}

// WarnUnpinned names what an approval cannot fix in place.
func (s *Stream) WarnUnpinned(r reconcile.Result) {
	for _, c := range r.Contents {
		if c.Tracked && !c.Pinned {
			s.Line("warning:", place(c.Location), "is unpinned, so CloudFormation may read other bytes than those approved")
		}
	}
}

func unified(d reconcile.Diff) string { return udiff.Unified(d.Name, d.Name, d.Old, d.New) }

// review prints what plan was asked to add.
func (s *Stream) review(r reconcile.Result) {
	if len(r.Effects) > 0 {
		s.Line("  preview:")
	}
	for _, e := range r.Effects {
		text := indent(e.String(), "      ")
		for _, rule := range e.Rules {
			text += " " + s.paint(color.FgRed, "["+string(rule)+"]")
		}
		s.Line("   ", text)
	}
	s.diffs(r.Diffs)
}

func (s *Stream) diffs(diffs []reconcile.Diff) {
	colours := map[byte]color.Attribute{'+': color.FgGreen, '-': color.FgRed, '@': color.FgCyan}
	for _, d := range diffs {
		// Its name then says why there is nothing to show.
		if d.Name = place(d.Name); d.Old == d.New {
			s.Line(" ", d.Name)
		}
		for line := range strings.Lines(unified(d)) {
			line = Clean(strings.TrimSuffix(line, "\n"))
			if colour, ok := colours[(line + " ")[0]]; ok {
				line = s.paint(colour, line)
			}
			s.Line(" ", line)
		}
	}
}
