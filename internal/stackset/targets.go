package stackset

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/store"
)

// compareTargets covers where the set runs, which is no part of the digest.
func (o *observer) compareTargets() {
	adjust := func(input, from, to string) {
		o.obs.Adjust = append(o.obs.Adjust, store.Reason{Input: input, From: from, To: to})
	}
	if o.obs.Exists && o.set.ServiceManaged != o.ServiceManaged {
		adjust("permission model", model(o.set.ServiceManaged), model(o.ServiceManaged))
		o.obs.Obstacle = cmp.Or(o.obs.Obstacle, o.Located(fmt.Errorf(
			"stack set %s is %s, and restack does not change that\nUse accounts for a self-managed set and organizational_units for a service-managed one, or give it a new name",
			o.Name, model(o.set.ServiceManaged))))
		return
	}
	if o.TargetsUnknown {
		return
	}
	if o.autoChanged() {
		adjust("auto_deployment", strconv.FormatBool(o.set.Auto.Enabled), strconv.FormatBool(*o.AutoDeployment))
	}
	o.census = o.takeCensus()
	c := &o.census
	if o.view.Record.Applied != nil && len(c.outdated) > 0 && o.updatedByOthers() {
		o.obs.Outside = append(o.obs.Outside, store.Reason{Input: "someone else's update has not reached every instance"})
	}
	o.obs.Surplus = each(slices.Concat(c.surplus, c.unlisted), cfn.Instance.Name)
	for _, group := range []struct {
		what   string
		names  []string
		writes bool
	}{
		{"missing instances", each(c.missing, place.name), true},
		{"outdated instances", each(c.outdated, cfn.Instance.Name), true},
		{"inoperable instances", each(c.inoperable, cfn.Instance.Name), true},
		{"instances to remove", o.obs.Surplus, o.view.Prune},
	} {
		if group.writes && len(group.names) > 0 {
			adjust(group.what+": "+some(group.names), "", "")
		}
	}
	if len(o.obs.Surplus) > 0 && !o.view.Prune {
		o.obs.Notes = append(o.obs.Notes, "no longer listed, and left running until --prune: "+some(o.obs.Surplus))
	}
}

func (o *observer) autoChanged() bool {
	return o.AutoDeployment != nil && o.set.Auto != nil && o.set.Auto.Enabled != *o.AutoDeployment
}

func model(serviceManaged bool) string {
	if serviceManaged {
		return "service-managed"
	}
	return "self-managed"
}
