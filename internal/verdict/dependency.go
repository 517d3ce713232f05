package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/restack/restack/internal/addr"
)

// dependency stops a write that an ancestor is not ready for, or that would harm a user.
func dependency(f Facts) Verdict {
	if f.Write.Stage == Underway {
		return Verdict{}
	}
	for _, check := range []func(Facts) Verdict{unusableAncestor, stoppedAncestor, rolledBackContent, untriedContent, harmedUser} {
		if v := check(f); v.Status != "" {
			return v
		}
	}
	return Verdict{}
}

// unusableAncestor objects even to no write, since what the resource needs cannot be told.
func unusableAncestor(f Facts) Verdict {
	for _, a := range f.Ancestors {
		if a.Unusable && f.Intent != Rollback {
			return blockedBy(a)
		}
	}
	return Verdict{}
}

func stoppedAncestor(f Facts) Verdict {
	for _, a := range f.Ancestors {
		if a.Status != "" && f.Write.wanted() && f.Intent != Rollback {
			return blockedBy(a)
		}
	}
	return Verdict{}
}

func blockedBy(a Ancestor) Verdict {
	text := a.Address + " is " + string(a.Status)
	if a.Unnamed && a.Status != IsPaused && a.Status != IsWaiting && a.Status != IsBlocked {
		text += "; apply it first: " + command("apply", a.Address)
	}
	return Verdict{Status: IsBlocked, On: a.Address, Text: text}
}

// rolledBackContent lets a dependant follow a rollback's outputs, and keeps from it what the rollback has left.
func rolledBackContent(f Facts) Verdict {
	for _, a := range f.Ancestors {
		left := a.Left
		if i := slices.IndexFunc(f.Write.Content, a.lacks); i >= 0 && left == "" {
			left = f.Write.Content[i].Location
		}
		if a.RolledBack && left != "" && f.Write.wanted() && !f.Write.GoesBack {
			return Verdict{Status: IsBlocked, On: a.Address, ByRollback: true, Text: fmt.Sprintf("%s is rolled back, and does not run this %s", a.Address, left)}
		}
	}
	return Verdict{}
}

// untriedContent keeps a release from passing its canary.
func untriedContent(f Facts) Verdict {
	if !f.Write.wanted() || f.Write.GoesBack {
		return Verdict{}
	}
	var behind []string
	var first Content
	for _, a := range f.Ancestors {
		if i := slices.IndexFunc(f.Write.Content, a.lacks); i >= 0 && !a.Due {
			if a.Waiting {
				return Verdict{Status: IsBlocked, On: a.Address, Text: fmt.Sprintf("%s follows %s too, and is waiting to run this content", a.Address, f.Write.Content[i].Location)}
			}
			if behind = append(behind, a.Address); len(behind) == 1 {
				first = f.Write.Content[i]
			}
		}
	}
	if behind == nil {
		return Verdict{}
	}
	return Verdict{Status: IsBlocked, On: behind[0], Text: fmt.Sprintf("%s follows %s too, and does not run this content yet; apply it first: %s",
		behind[0], first.Location, command("apply", behind...))}
}

// lacks reports whether the ancestor follows the content, and does not run it.
func (a Ancestor) lacks(c Content) bool {
	return slices.ContainsFunc(a.Follows, c.SharedWith) && !slices.Contains(a.Runs, c.Hash)
}

// SharedWith reports whether the two are the same bytes, or come from the same place.
func (c Content) SharedWith(other Content) bool {
	switch {
	case c.Hash != "" && c.Hash == other.Hash:
		return true
	case c.Origin != "" && other.Origin != "":
		return c.Origin == other.Origin
	}
	return c.Location != "" && c.Location == other.Location
}

func harmedUser(f Facts) Verdict {
	if !f.Write.wanted() || len(f.Users) == 0 {
		return Verdict{}
	}
	u := f.Users[0]
	v := Verdict{Status: IsBlocked, On: u.Address}
	switch u.Use {
	case UsesOutput:
		v.Text = u.Address + " uses an output that this revision does not have"
	case Imports:
		v.Text = u.Address + " still imports " + u.Name + ", which this revision does not export"
	case Remains:
		v.Status, v.Text = IsFailed, u.Address+" still depends on it"
		v.Details = []string{v.Text, "Delete that too, or apply a config in which it no longer does"}
	case NotDeleted:
		v.Text = u.Address + " depends on it, and was not deleted"
	case Replaces:
		v.Text = "what replaces it has not converged: " + u.Address
	}
	return v
}

// command spells a command for the shell. Where the addresses are many, their blocks stand for them.
func command(verb string, addresses ...string) string {
	const many = 4
	words := []string{"restack", verb}
	for _, address := range addresses {
		if len(addresses) > many {
			address = addr.Block(address)
		} else if strings.Contains(address, "[") {
			address = "'" + strings.ReplaceAll(address, "'", `'\''`) + "'"
		}
		if !slices.Contains(words, address) {
			words = append(words, address)
		}
	}
	return strings.Join(words, " ")
}
