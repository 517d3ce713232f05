package verdict

import (
	"fmt"

	"github.com/restack/restack/store"
)

// pause objects even to no write, so that a paused resource always shows as one.
func pause(f Facts) Verdict {
	switch {
	case f.Intent == Rollback, f.Intent == Destroy:
	case f.Control.AllPaused:
		return Verdict{Status: IsPaused, Text: "everything is paused; restack resume --all lets it go on"}
	case f.Control.Paused && f.Intent == Prune:
		return Verdict{Status: IsPaused, Text: "it is left running, and paused; after restack resume, apply --prune deletes it"}
	case f.Control.Paused:
		return Verdict{Status: IsPaused, Text: "restack resume lets it go on"}
	case f.Control.Destroyed && f.Intent == Unattended && f.Record.Applied == nil:
		return Verdict{Status: IsPaused, Local: true, Text: "it was destroyed by hand; restack resume, or restack apply, creates it again"}
	}
	return Verdict{}
}

// superseded stops a write that rests on orders which newer ones have replaced.
func superseded(f Facts) Verdict {
	stale := func(status Status, text string) Verdict { return Verdict{Status: status, Text: text, Local: true} }
	switch {
	case f.Intent == Destroy:
	case f.TakenOver:
		return stale(IsPaused, "standing down: another config has written it since this one was loaded; update the config, or reload to take it back")
	case !f.Write.starts():
	case f.Retired:
		return stale(IsBlocked, "the config has changed since this pass began")
	case f.Intent == Rollback && !f.Write.GoesBack:
		return stale(IsBlocked, "what it was to leave has changed meanwhile; run again")
	case RolledBackSince(f.Control, f.Write.Under):
		return stale(IsBlocked, "it has been rolled back since this pass looked at it")
	}
	return Verdict{}
}

// RolledBackSince reports whether the control has a rollback other than the one that was seen.
func RolledBackSince(c store.Control, seen store.Rollback) bool {
	return c.Rollback.To != "" && c.Rollback != seen
}

// maxFailures keeps content that fails from reaching all the instances of a block.
func maxFailures(f Facts) Verdict {
	b := f.Block
	stop := func(others []string, how string) Verdict {
		return Verdict{Status: IsBlocked, On: others[0], Text: fmt.Sprintf("max_failures is %d, and %d of its block %s on this content", b.MaxFailures, len(others), how)}
	}
	switch {
	case b.MaxFailures <= 0, !f.Write.starts():
	case f.failedBefore(): // a retry reaches no further instance
	case len(b.Failed) >= b.MaxFailures:
		return stop(b.Failed, "failed")
	case len(b.Failed)+len(b.Trying) >= b.MaxFailures:
		return stop(b.Trying, "may yet fail")
	}
	return Verdict{}
}

// notNamed keeps a narrowed pass from writing more than it was asked to. A dependency that has
// never been deployed is part of what was asked, unless it would be a canary.
func notNamed(f Facts) Verdict {
	if !f.Unnamed || !f.Write.starts() || f.Record.Applied == nil && !f.Shares {
		return Verdict{}
	}
	return Verdict{Status: IsPending, Local: true, Text: "it was not named, so it is left as it is; to apply it: " + command("apply", f.Address)}
}
