package awsfake

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

type resourceChange struct {
	Action, LogicalResourceId, ResourceType string
	PhysicalResourceId, ChangeSetId         string         `xml:",omitempty"`
	Replacement, PolicyAction               string         `xml:",omitempty"`
	Scope                                   []string       `xml:"Scope>member"`
	Details                                 []changeDetail `xml:"Details>member"`
}

type changeDetail struct {
	Attribute          string `xml:"Target>Attribute"`
	Name               string `xml:"Target>Name,omitempty"`
	RequiresRecreation string `xml:"Target>RequiresRecreation"`
	Evaluation         string
	ChangeSource       string
}

// prepare works out the changes at once; they show when creation ends.
func (cs *changeSet) prepare(st *stack) {
	rg, s := st.region, st.region.server
	cs.stack, cs.basis, cs.created = st, st.run, s.clock.stamp()
	cs.id = rg.arn("cloudformation", "changeSet/"+cs.name+"/"+s.uuid())
	rg.changeSets[cs.id] = cs
	s.clock.after(s.opts.OperationTime/10, func() { cs.ready = true })

	p := st.plan(cs.spec)
	if p.err != nil {
		cs.failure = reasonOf(p.err)
		return
	}
	for _, c := range p.changes {
		cs.add(c)
	}
	if p.tagsChanged {
		cs.addTagChanges()
	}
	if cs.empty = cs.failure == "" && len(cs.changes) == 0 && !p.other && !p.tagsChanged; !cs.empty {
		return
	}
	cs.failure = "The submitted information didn't contain changes. Submit different information to create a change set."
	if cs.spec.template.transformed {
		cs.failure = "No updates are to be performed."
	}
}

func (cs *changeSet) add(c change) {
	described := c.describe()
	if cs.nested && c.next.Type == stackType {
		child := cs.nest(c)
		if child.empty && c.automatic() {
			return
		}
		described.ChangeSetId = child.id
		if child.failure != "" && !child.empty {
			cs.failure = "Nested change set " + child.id + " was not successfully created: Currently in FAILED."
		}
	}
	cs.changes = append(cs.changes, described)
}

func (cs *changeSet) nest(c change) *changeSet {
	rg, target := cs.stack.region, c.old.child
	if target == nil { // a stand-in that no call can find
		name := cs.stack.name + "-" + c.next.id
		target = &stack{region: rg, parent: cs.stack, name: name, state: state{spec: &spec{}}}
		target.id = rg.arn("cloudformation", "stack/"+name+"/"+rg.server.uuid())
	}
	child := &changeSet{name: cs.name + "-" + c.next.id, parent: cs, nested: true}
	cs.children = append(cs.children, child)
	granted := *cs.spec
	granted.capabilities = slices.Concat(granted.capabilities, []string{capabilityExpand})
	wanted, err := cs.stack.childSpec(&granted, c.next)
	if err != nil {
		wanted = &spec{template: &template{}}
	}
	child.spec = wanted
	child.prepare(target)
	if err != nil {
		child.failure, child.empty, child.changes = reasonOf(err), false, nil
	}
	return child
}

func (cs *changeSet) addTagChanges() {
	for _, id := range sortedKeys(cs.stack.resources) {
		i := slices.IndexFunc(cs.changes, func(c resourceChange) bool { return c.LogicalResourceId == id })
		if r := cs.stack.resources[id]; i < 0 {
			i, cs.changes = len(cs.changes), append(cs.changes, modification(r))
		}
		if cs.changes[i].Action == "Modify" {
			cs.changes[i].note(changeDetail{"Tags", "", "Never", "Static", "DirectModification"})
		}
	}
}

func modification(r resource) resourceChange {
	return resourceChange{Action: "Modify", LogicalResourceId: r.id, ResourceType: r.Type, PhysicalResourceId: r.PhysicalID, Replacement: "False"}
}

func (rc *resourceChange) note(detail changeDetail) {
	rc.Details = append(rc.Details, detail)
	if !slices.Contains(rc.Scope, detail.Attribute) {
		rc.Scope = append(rc.Scope, detail.Attribute)
	}
}

func (c change) describe() resourceChange {
	rc := modification(c.old)
	switch {
	case c.next.id == "":
		rc.Action, rc.Replacement, rc.PolicyAction = "Remove", "", policyAction(c.old.Type, c.old.deletionPolicy)
		return rc
	case !c.old.made():
		return resourceChange{Action: "Add", LogicalResourceId: c.next.id, ResourceType: c.next.Type}
	case c.automatic():
		rc.note(changeDetail{"Properties", "", "Never", "Dynamic", "Automatic"})
	}
	for _, name := range changedProperties(c.old, c.next) {
		rc.noteProperty(c.next, name)
	}
	attributes := map[string]bool{
		"Metadata":            !maps.Equal(c.old.metadata, c.next.metadata),
		"DeletionPolicy":      c.old.deletionPolicy != c.next.deletionPolicy,
		"UpdateReplacePolicy": c.old.replacePolicy != c.next.replacePolicy,
	}
	for _, name := range sortedKeys(attributes) {
		if attributes[name] {
			rc.note(changeDetail{name, "", "Never", "Static", "DirectModification"})
		}
	}
	return rc
}

func (rc *resourceChange) noteProperty(next resource, name string) {
	detail, replacement := changeDetail{"Properties", name, "Never", "Static", "DirectModification"}, "True"
	for path, content := range next.Properties {
		if strings.HasPrefix(path+".", name+".") && strings.Contains(content, unknownValue) {
			detail.Evaluation, detail.ChangeSource, replacement = "Dynamic", "ResourceReference", "Conditional"
		}
	}
	if slices.Contains(createOnly[next.Type], name) {
		detail.RequiresRecreation = "Always"
		rc.PolicyAction = "ReplaceAnd" + policyAction(next.Type, next.replacePolicy)
		if rc.Replacement != "True" {
			rc.Replacement = replacement
		}
	}
	rc.note(detail)
}

func policyAction(resourceType, policy string) string {
	fallback := "Delete"
	if strings.HasPrefix(resourceType, "AWS::RDS::DB") {
		fallback = "Snapshot"
	}
	return cmp.Or(strings.TrimSuffix(policy, "ExceptOnCreate"), fallback)
}
