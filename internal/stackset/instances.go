package stackset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
)

// maxUnits is the most organizational units that one call may name.
const maxUnits = 50

// place is an account or an organizational unit, in a region.
type place struct{ target, region string }

func (p place) name() string { return p.target + "/" + p.region }

// census is how the instances differ from the lists.
type census struct {
	missing              []place
	outdated, inoperable []cfn.Instance
	// surplus have certainly left the lists. unlisted are under a unit that has, which may lie within one that has not.
	surplus, unlisted []cfn.Instance
}

func (o *observer) takeCensus() census {
	var c census
	t, st := o.Targets, &o.state
	if !slices.Equal(st.Cover.Units, t.Units) {
		st.Cover = cover{}
	}
	// While every unit that was deployed to is listed, an instance in another is in one of their children.
	unitLeft := slices.ContainsFunc(o.set.Units, func(unit string) bool { return !slices.Contains(t.Units, unit) })
	for _, i := range o.instances {
		switch {
		case !slices.Contains(t.Regions, i.Region), len(t.Units) == 0 && !slices.Contains(t.Accounts, i.Account):
			c.surplus = append(c.surplus, i)
		case i.Inoperable(): // operations skip it, so none shows whether it is under a listed unit
			c.inoperable = append(c.inoperable, i)
		case unitLeft && i.Unit != "" && !slices.Contains(t.Units, i.Unit) && !slices.Contains(st.Cover.Accounts, i.Account):
			c.unlisted = append(c.unlisted, i)
		case i.Outdated():
			c.outdated = append(c.outdated, i)
		}
	}
	c.missing = o.missing()
	return c
}

// missing lists the targets to deploy to. One instance does not show that a unit has them all,
// and only AWS knows its accounts, so a unit also counts when it is newly listed, and under --force.
func (o *observer) missing() (places []place) {
	t, st := o.Targets, &o.state
	empty := map[place]bool{}
	for _, p := range bare(t, o.instances) {
		empty[p] = true
	}
	var vacant, owed []string
	for _, p := range bare(t, nil) {
		isNew := st.Units != nil && !slices.Contains(st.Units, p.target)
		switch {
		case o.ServiceManaged && (isNew || slices.Contains(st.Owed, p.name())):
			owed, places = append(owed, p.name()), append(places, p)
		case empty[p] && slices.Contains(st.Vacant, p.name()) && !o.view.Force:
			vacant = append(vacant, p.name())
		case empty[p], o.ServiceManaged && o.view.Force:
			places = append(places, p)
		}
	}
	st.Vacant, st.Owed, st.Units = vacant, owed, t.Units
	return places
}

// bare lists the targets that show no instance.
func bare(t cfn.Targets, instances []cfn.Instance) []place {
	present := map[place]bool{}
	for _, i := range instances {
		present[place{i.Account, i.Region}], present[place{i.Unit, i.Region}] = true, true
	}
	var places []place
	for _, target := range slices.Concat(t.Accounts, t.Units) {
		for _, region := range t.Regions {
			if p := (place{target, region}); !present[p] {
				places = append(places, p)
			}
		}
	}
	return places
}

// additions returns the targets that make exactly these places.
func additions(places []place, units bool) []cfn.Targets {
	byRegion := map[string]cfn.Targets{}
	for _, p := range places {
		t := byRegion[p.region]
		if units {
			t.Units = append(t.Units, p.target)
		} else {
			t.Accounts = append(t.Accounts, p.target)
		}
		byRegion[p.region] = t
	}
	return grouped(byRegion)
}

// exactly returns the targets that are these instances and no others.
func exactly(instances []cfn.Instance) []cfn.Targets {
	byRegion := map[string]cfn.Targets{}
	for _, i := range instances {
		t := byRegion[i.Region]
		if t.Accounts = append(t.Accounts, i.Account); i.Unit != "" {
			t.Units = resource.Union(t.Units, []string{i.Unit})
		}
		byRegion[i.Region] = t
	}
	return grouped(byRegion)
}

// wholly is exactly, but names units without their accounts, which also ends auto-deployment to them.
func wholly(instances []cfn.Instance) []cfn.Targets {
	all := exactly(instances)
	for i := range all {
		if len(all[i].Units) > 0 {
			all[i].Accounts = nil
		}
	}
	return all
}

// grouped joins the regions that have the same targets, since a call covers each target in each of its regions.
func grouped(byRegion map[string]cfn.Targets) []cfn.Targets {
	var groups, calls []cfn.Targets
	for _, region := range slices.Sorted(maps.Keys(byRegion)) {
		t := byRegion[region]
		i := slices.IndexFunc(groups, func(g cfn.Targets) bool {
			return slices.Equal(g.Accounts, t.Accounts) && slices.Equal(g.Units, t.Units)
		})
		if i < 0 {
			i, groups = len(groups), append(groups, t)
		}
		groups[i].Regions = append(groups[i].Regions, region)
	}
	for _, g := range groups {
		for ; len(g.Units) > maxUnits; g.Units = g.Units[maxUnits:] {
			calls = append(calls, cfn.Targets{Accounts: g.Accounts, Units: g.Units[:maxUnits], Regions: g.Regions})
		}
		calls = append(calls, g)
	}
	return calls
}

func regionOf(i cfn.Instance) string { return i.Region }

func each[T any](items []T, text func(T) string) []string {
	var texts []string
	for _, item := range items {
		texts = append(texts, text(item))
	}
	return texts
}

// some keeps a list short enough to read.
func some(names []string) string {
	const most = 10
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// failures gives a line for each way in which instances failed. What failed comes before what was cancelled for it.
func failures(outcomes []cfn.InstanceOutcome) string {
	names := map[string][]string{}
	for _, o := range outcomes {
		if o.Failed() {
			how := o.Result + ": " + cmp.Or(o.Reason, "no reason is given")
			names[how] = append(names[how], o.Name())
		}
	}
	var text strings.Builder
	for _, how := range slices.Backward(slices.Sorted(maps.Keys(names))) {
		text.WriteString("\n" + some(names[how]) + " " + how)
	}
	return text.String()
}

// inoperableAdvice shows the command for the first of the instances.
func inoperableAdvice(instances []cfn.Instance, set string, a access, region string) string {
	first := instances[0]
	target := "--accounts " + first.Account
	if first.Unit != "" {
		target = fmt.Sprintf("--deployment-targets OrganizationalUnitIds=%s,Accounts=%s,AccountFilterType=INTERSECTION", first.Unit, first.Account)
	}
	if a.CallAs != "" {
		target += " --call-as " + a.CallAs
	}
	return fmt.Sprintf("INOPERABLE, and skipped by updates: %s\nTake each out of the set, then delete its stack by hand and apply again: "+
		"aws cloudformation delete-stack-instances --stack-set-name %s %s --regions %s --retain-stacks --region %s",
		some(each(instances, cfn.Instance.Name)), set, target, first.Region, region)
}
