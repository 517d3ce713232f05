package config

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/restack/restack/internal/hook"
	"github.com/restack/restack/reconcile"
)

var (
	holdRules   = []string{"stateful", "outside", "destructive", "iam", "all"}
	defaultHold = []reconcile.Rule{reconcile.HoldStateful, reconcile.HoldOutside}
)

// policy is how careful the pass is with an instance, whatever its kind.
type policy struct {
	maxFailures int
	hold        []reconcile.Rule
	window      *windowBlock
	check       hook.Command
}

func (d *decoder) policy() policy {
	p := policy{hold: d.hold(d.instance.argument("hold"))}
	p.window, p.check = d.window(d.instance.argument("window")), d.check(d.instance.argument("check"))
	v := d.instance.argument("max_failures")
	if text, ok := d.fixed(v); ok {
		var err error
		if p.maxFailures, err = strconv.Atoi(text); err != nil || p.maxFailures < 1 {
			d.refuse(v, "must be a whole number from 1 up", "Leave it out for no limit.")
		}
	}
	return p
}

func (d *decoder) hold(v value) []reconcile.Rule {
	if v.failed() || v.pending {
		d.fixed(v)
		return nil
	}
	if v.isNull() {
		return defaultHold
	}
	var rules []reconcile.Rule
	for _, name := range d.names(v) {
		if !slices.Contains(holdRules, name) {
			d.problems = append(d.problems, problemAt(v.at, fmt.Sprintf("unknown hold %q", name), choices(name, holdRules)+" An empty list holds nothing."))
		}
		rules = append(rules, reconcile.Rule(name))
	}
	return rules
}
