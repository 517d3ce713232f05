package awsfake

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const maxChangeSets = 1000

type changeSet struct {
	id, name, token string
	stack           *stack
	spec            *spec
	parent          *changeSet
	children        []*changeSet
	creates, nested bool
	onFailure       string
	created         time.Time

	changes   []resourceChange
	failure   string // why it ends FAILED
	empty     bool
	ready     bool // creation has ended
	basis     *run // the stack's latest run when the set was made
	execution *Operation
}

// ChangeSets names the change sets that a stack has.
func (sc Scope) ChangeSets(stackNameOrID string) []string {
	defer sc.server.lock()()
	var names []string
	if st := sc.region().find(stackNameOrID); st != nil {
		for _, cs := range st.changeSets {
			names = append(names, cs.name)
		}
	}
	return names
}

func (st *stack) changeSet(name string) *changeSet {
	if i := slices.IndexFunc(st.changeSets, func(cs *changeSet) bool { return cs.name == name }); i >= 0 {
		return st.changeSets[i]
	}
	return nil
}

func (rg *region) findChangeSet(q *request) (*changeSet, error) {
	name := q.form.Get("ChangeSetName")
	cs := rg.changeSets[name]
	if cs == nil && namePattern.MatchString(name) {
		st, err := rg.target(q)
		if err != nil {
			return nil, err
		}
		cs = st.changeSet(name)
	}
	if cs == nil {
		return nil, refusal(404, "ChangeSetNotFound", "ChangeSet [%s] does not exist", name)
	}
	return cs, nil
}

// changeSetTarget returns nil for a stack that the set is to make.
func (rg *region) changeSetTarget(q *request, creates bool) (*stack, error) {
	st, err := rg.target(q)
	switch {
	case creates && err != nil:
		return nil, checkName("stackName", q.form.Get("StackName"), namePattern)
	case creates && !st.is("REVIEW_IN_PROGRESS"):
		return nil, invalid("Stack [%s] already exists and cannot be created again with the changeSet [%s].", st.name, q.form.Get("ChangeSetName"))
	case creates || err != nil:
		return st, err
	case q.form.Get("OnStackFailure") == "DELETE":
		return nil, invalid("OnStackFailure DELETE is valid only for change sets of type CREATE")
	}
	return st, st.checkUpdatable(true)
}

func (rg *region) createChangeSet(q *request) error {
	f := q.form
	cs := &changeSet{
		name: f.Get("ChangeSetName"), token: q.Token, onFailure: f.Get("OnStackFailure"),
		creates: f.Get("ChangeSetType") == "CREATE", nested: f.flag("IncludeNestedStacks"),
	}
	st, err := rg.changeSetTarget(q, cs.creates)
	if err := cmp.Or(checkName("changeSetName", cs.name, namePattern), err); err != nil {
		return err
	}
	previous := &spec{}
	if st != nil {
		previous = st.spec
	}
	if cs.spec, err = rg.readSpec(f, previous, capabilityExpand); err != nil {
		return err
	}
	if st == nil {
		st = rg.newStack(f.Get("StackName"), nil)
		st.setStatus("REVIEW_IN_PROGRESS", "User Initiated")
	}
	if cs, err = st.addChangeSet(cs); err != nil {
		return err
	}
	return q.replyXML(struct{ Id, StackId string }{cs.id, st.id})
}

// addChangeSet returns the earlier set if cs repeats it.
func (st *stack) addChangeSet(cs *changeSet) (*changeSet, error) {
	if earlier := st.changeSet(cs.name); earlier != nil {
		if attribute := earlier.mismatch(cs); attribute != "" {
			return nil, refusal(400, "AlreadyExistsException", "ChangeSet %s cannot be created due to a mismatch with existing attribute %s", cs.name, attribute)
		}
		return earlier, nil
	}
	if len(st.changeSets) >= maxChangeSets {
		return nil, refusal(400, "LimitExceededException", "ChangeSet limit exceeded for stack %s", st.id)
	}
	st.changeSets = append(st.changeSets, cs)
	cs.prepare(st)
	return cs, nil
}

func (cs *changeSet) mismatch(other *changeSet) string {
	switch {
	case cs.token != other.token:
		return "ClientToken"
	case cs.spec.template != other.spec.template:
		return "Template"
	case !maps.Equal(cs.spec.parameters, other.spec.parameters):
		return "Parameters"
	}
	return ""
}

func (cs *changeSet) status() (status, execution, reason string) {
	switch {
	case !cs.ready:
		return "CREATE_IN_PROGRESS", "UNAVAILABLE", ""
	case cs.failure != "":
		return "FAILED", "UNAVAILABLE", cs.failure
	case cs.parent != nil:
		execution = "UNAVAILABLE"
	case cs.execution == nil && cs.basis == cs.stack.run:
		execution = "AVAILABLE"
	case cs.execution == nil:
		execution = "OBSOLETE"
	case cs.execution.Outcome == "":
		execution = "EXECUTE_IN_PROGRESS"
	case cs.execution.Outcome == "CREATE_COMPLETE" || cs.execution.Outcome == "UPDATE_COMPLETE":
		execution = "EXECUTE_COMPLETE"
	default:
		execution = "EXECUTE_FAILED"
	}
	return "CREATE_COMPLETE", execution, ""
}

type changeSetView struct {
	ChangeSetId, ChangeSetName, StackId, StackName string
	Status, ExecutionStatus                        string
	CreationTime                                   time.Time
	IncludeNestedStacks                            bool
	StatusReason, ParentChangeSetId                string `xml:",omitempty"`
}

func (cs *changeSet) view() changeSetView {
	v := changeSetView{
		ChangeSetId: cs.id, ChangeSetName: cs.name, StackId: cs.stack.id, StackName: cs.stack.name,
		CreationTime: cs.created, IncludeNestedStacks: cs.nested,
	}
	v.Status, v.ExecutionStatus, v.StatusReason = cs.status()
	if cs.parent != nil {
		v.ParentChangeSetId = cs.parent.id
	}
	return v
}

func (rg *region) describeChangeSet(q *request) error {
	cs, err := rg.findChangeSet(q)
	if err != nil {
		return err
	}
	type entry struct {
		Type           string
		ResourceChange resourceChange
	}
	result := struct {
		changeSetView
		Parameters []parameterView `xml:"Parameters>member"`
		Tags       []tagView       `xml:"Tags>member"`
		Changes    []entry         `xml:"Changes>member"`
		NextToken  string          `xml:",omitempty"`
	}{changeSetView: cs.view(), Parameters: cs.spec.parameterViews(), Tags: cs.spec.tagViews()}
	if cs.ready {
		var part []resourceChange
		part, result.NextToken = page(rg.server, q, cs.changes)
		for _, c := range part {
			result.Changes = append(result.Changes, entry{"Resource", c})
		}
	}
	return q.replyXML(result)
}

func (rg *region) listChangeSets(q *request) error {
	st, err := rg.target(q)
	if err != nil {
		return err
	}
	var views []changeSetView
	for _, cs := range st.changeSets {
		views = append(views, cs.view())
	}
	return replySummaries(rg.server, q, views)
}

func (rg *region) deleteChangeSet(q *request) error {
	cs, err := rg.findChangeSet(q)
	if err != nil && asAPIError(err).Code == "ChangeSetNotFound" {
		return q.replyEmpty()
	} else if err != nil {
		return err
	}
	if cs.parent != nil {
		return invalid("Nested change sets can only be deleted through the root change set")
	}
	if status, execution, _ := cs.status(); !cs.ready || execution == "EXECUTE_IN_PROGRESS" {
		return refusal(400, "InvalidChangeSetStatus", "Cannot delete ChangeSet in status %s and execution status %s", status, execution)
	}
	cs.remove()
	return q.replyEmpty()
}

func (cs *changeSet) remove() {
	for _, child := range cs.children {
		child.remove()
	}
	delete(cs.stack.region.changeSets, cs.id)
	cs.stack.changeSets = slices.DeleteFunc(cs.stack.changeSets, func(other *changeSet) bool { return other == cs })
}

func (rg *region) executeChangeSet(q *request) error {
	cs, err := rg.findChangeSet(q)
	if err != nil {
		return err
	}
	st := cs.stack
	if answered, err := rg.replay(st, q); answered {
		return err
	}
	failure := onFailure(q.form, cs.onFailure)
	if err := cs.checkExecutable(q.form, failure == "DO_NOTHING"); err != nil {
		return err
	}
	for _, other := range slices.Clone(st.changeSets) {
		if other != cs {
			other.remove()
		}
	}
	if cs.creates {
		st.updated = new(rg.server.clock.stamp())
		st.create(cs.spec, q.Token, failure)
	} else {
		st.update(cs.spec, q.Token, failure == "DO_NOTHING")
	}
	cs.execution = st.operations[len(st.operations)-1]
	return st.accept(q)
}

func (cs *changeSet) checkExecutable(f form, disableRollback bool) error {
	switch status, execution, _ := cs.status(); {
	case status != "CREATE_COMPLETE":
		return refusal(400, "InvalidChangeSetStatus", "ChangeSet [%s] cannot be executed in its current status of [%s]", cs.id, status)
	case execution != "AVAILABLE":
		return refusal(400, "InvalidChangeSetStatus", "ChangeSet [%s] cannot be executed in its current execution status of [%s]", cs.id, execution)
	case cs.onFailure != "" && f.Has("DisableRollback"):
		return invalid("You cannot specify DisableRollback for a change set that has OnStackFailure.")
	case cs.creates && cs.stack.is("REVIEW_IN_PROGRESS"):
		return nil
	}
	return cs.stack.checkUpdatable(disableRollback)
}
