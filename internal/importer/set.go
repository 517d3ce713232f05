package importer

import (
	"context"
	"slices"
	"strings"

	"github.com/restack/restack/internal/cfn"
)

// customRole starts the only execution roles that a service-managed set may be given.
const customRole = "stacksets-exec-custom-"

func (im *importer) readSet(ctx context.Context, f *found) error {
	err := im.describeSet(ctx, f)
	if isDenied(err) {
		f.skip, err = "a stack set that may not be read", nil
	}
	return err
}

func (im *importer) describeSet(ctx context.Context, f *found) error {
	sets := cfn.NewSets(im.session, f.callAs)
	set, err := sets.Describe(ctx, f.name)
	if err != nil || set == nil {
		f.skip = skipDeleted
		return err
	}
	instances, err := sets.Instances(ctx, set.ID)
	if err != nil {
		return err
	}
	operations, err := sets.Operations(ctx, set.ID, false)
	if err != nil {
		return err
	}
	f.setText("call_as", f.callAs)
	f.setTargets(set, instances)
	f.setRoles(set)
	f.warnOfInstances(instances, operations)
	d := deployment{body: []byte(set.Template), parameters: set.Parameters, tags: set.Tags, capabilities: set.Capabilities}
	if len(operations) > 0 {
		d.token = operations[0].ID
	}
	return im.describe(f, d)
}

// setTargets writes the lists. A block deploys to each target in each region, so it cannot express a gap.
func (f *found) setTargets(set *cfn.Set, instances []cfn.Instance) {
	name, targetOf := "accounts", func(i cfn.Instance) string { return i.Account }
	if set.ServiceManaged {
		name, targetOf = "organizational_units", func(i cfn.Instance) string { return i.Unit }
	}
	targets, regions := distinct(instances, targetOf), distinct(instances, func(i cfn.Instance) string { return i.Region })
	if units := slices.Sorted(slices.Values(set.Units)); set.ServiceManaged && len(units) > 0 {
		if gaps(units, regions, instances, targetOf) == nil || len(targets) == 0 {
			targets = units
		} else if others := slices.DeleteFunc(units, func(u string) bool { return slices.Contains(targets, u) }); len(others) > 0 {
			f.warn("it was also deployed to %s, which no instance names\nThat is left out, since apply would deploy to it again", some(others))
		}
	}
	f.arguments = append(f.arguments, argument{name, list(targets)}, argument{"regions", list(regions)})
	if missing := gaps(targets, regions, instances, targetOf); missing != nil {
		f.disabled = true
		f.warn("its block is commented out, since apply would add instances in %s\n"+
			"A block deploys to each of its targets in each of its regions: uncomment it if that is what you want", some(missing))
	}
}

func distinct(instances []cfn.Instance, text func(cfn.Instance) string) (all []string) {
	for _, i := range instances {
		if text(i) != "" {
			all = append(all, text(i))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// gaps names each pair of a target and a region that has no instance.
func gaps(targets, regions []string, instances []cfn.Instance, targetOf func(cfn.Instance) string) (missing []string) {
	present := map[string]bool{}
	for _, i := range instances {
		present[targetOf(i)+"/"+i.Region] = true
	}
	for _, target := range targets {
		for _, region := range regions {
			if place := target + "/" + region; !present[place] {
				missing = append(missing, place)
			}
		}
	}
	return missing
}

func (f *found) setRoles(set *cfn.Set) {
	if !set.ServiceManaged {
		f.setText("administration_role_arn", set.AdminRole)
		f.setText("execution_role_name", set.ExecutionRole)
		return
	}
	if set.Auto != nil {
		f.setFlag("auto_deployment", set.Auto.Enabled)
	}
	if strings.HasPrefix(set.ExecutionRole, customRole) {
		f.setText("execution_role_name", set.ExecutionRole)
		f.warn("AWS does not return the template of its execution role\nSet execution_role_template before its first update")
	}
}

func (f *found) warnOfInstances(instances []cfn.Instance, operations []cfn.SetOperation) {
	if slices.ContainsFunc(operations, cfn.SetOperation.Running) {
		f.warn("an operation on it is running, so its instances may not stay\nImport it again once that has ended")
		return
	}
	behind := slices.DeleteFunc(slices.Clone(instances), func(i cfn.Instance) bool { return !i.Outdated() && !i.Inoperable() })
	if len(behind) > 0 {
		f.warn("the first apply has work to do, since these instances are outdated or inoperable: %s\nrestack plan says what it would do", some(distinct(behind, cfn.Instance.Name)))
	}
}
