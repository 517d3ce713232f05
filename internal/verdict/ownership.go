package verdict

import "github.com/restack/restack/store"

// ownership keeps a command from deleting what belongs to another. To name the key is to take the blame.
func ownership(f Facts) Verdict {
	var why string
	switch c := f.Claims; {
	case f.Write.Action != store.Delete, f.Write.Stage != Observed, c.KeyNamed:
		return Verdict{}
	case c.Config != "":
		why = "it belongs to " + c.Config
	case c.Aim != "":
		why = c.Aim
	case c.Writer != "":
		why = c.Writer
	default:
		return Verdict{}
	}
	v := Verdict{Status: IsBlocked, Local: true, Text: "it is spared: " + why}
	if f.Intent == Prune {
		v.Status = IsOrphaned
	}
	v.Details = []string{v.Text, "to delete it all the same: restack destroy " + f.Record.Key.String()}
	return v
}
