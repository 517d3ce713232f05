package config

import "strconv"

// policy is how careful the pass is with an instance, whatever its kind.
type policy struct {
	maxFailures int
}

func (d *decoder) policy() policy {
	var p policy
	v := d.instance.argument("max_failures")
	if text, ok := d.fixed(v); ok {
		var err error
		if p.maxFailures, err = strconv.Atoi(text); err != nil || p.maxFailures < 1 {
			d.refuse(v, "must be a whole number from 1 up", "Leave it out for no limit.")
		}
	}
	return p
}
