package awsfake

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

type stackSet struct {
	region             *region
	id, name           string
	request            string // the fingerprint of the create
	spec               *spec
	model, callAs      string
	adminRole, runRole string
	roleTemplate       string
	autoDeploy, queues bool
	deleted            bool
	instances          map[place]*Instance
	operations         []*setOperation
}

type place struct{ account, region string }

// StackSet is the truth about a stack set.
type StackSet struct {
	ID, Name, Template string
	RoleTemplate       string
	Parameters, Tags   map[string]string
	Instances          []Instance     // by region, then account
	Operations         []SetOperation // oldest first
}

// Instance is a stack set's instance. It is a record, not a stack.
type Instance struct {
	Account, Region, OrganizationalUnit string
	Status, DetailedStatus, Reason      string
	StackID, LastOperationID            string
	Template                            string            // as last deployed
	Parameters, Overrides               map[string]string // as last deployed; as asked
}

// SetOperation is an accepted operation. Action is CREATE, UPDATE or DELETE.
type SetOperation struct{ ID, Action, Status string }

// StackSet finds a stack set by name or id.
func (sc Scope) StackSet(nameOrID string) (StackSet, bool) {
	defer sc.server.lock()()
	set := sc.region().stackSets[nameOrID]
	if set == nil {
		return StackSet{}, false
	}
	found := StackSet{ID: set.id, Name: set.name, Template: set.spec.body(), RoleTemplate: set.roleTemplate, Parameters: set.spec.values(), Tags: maps.Clone(set.spec.tags)}
	for _, at := range set.places() {
		found.Instances = append(found.Instances, *set.instances[at])
	}
	for _, op := range set.operations {
		found.Operations = append(found.Operations, op.SetOperation)
	}
	return found, true
}

// SetOrganizationalUnit sets the accounts in an organizational unit.
func (s *Server) SetOrganizationalUnit(id string, accounts ...string) {
	defer s.lock()()
	s.units[id] = slices.Clone(accounts)
}

// FailInstance makes the next n deployments of any stack set to an account and
// region fail.
func (s *Server) FailInstance(account, region string, n int) {
	defer s.lock()()
	s.instanceFailures[account+"/"+region] = n
}

// ForceInstanceStatus sets an instance's status, for example to INOPERABLE.
func (sc Scope) ForceInstanceStatus(stackSet, account, region, status string) error {
	defer sc.server.lock()()
	set, at := sc.region().stackSets[stackSet], place{account, region}
	if set == nil || set.instances[at] == nil {
		return errNoInstance(at)
	}
	set.instances[at].Status = status
	return nil
}

func errNoInstance(at place) error {
	return refusal(404, "StackInstanceNotFoundException", "Stack instance with account %s and region %s not found", at.account, at.region)
}

func (set *stackSet) places() []place {
	return slices.SortedFunc(maps.Keys(set.instances), func(a, b place) int {
		return cmp.Or(strings.Compare(a.region, b.region), strings.Compare(a.account, b.account))
	})
}

// onStackSet makes an action of a method of the set that a call names. A set
// made by a delegated administrator is invisible to a call that omits CallAs.
func onStackSet(action func(*stackSet, *request) error) func(*region, *request) error {
	return func(rg *region, q *request) error {
		name := q.form.Get("StackSetName")
		set := rg.stackSets[name]
		if set == nil || set.callAs != cmp.Or(q.form.Get("CallAs"), "SELF") || set.deleted && q.Action != "DescribeStackSet" {
			return refusal(404, "StackSetNotFoundException", "StackSet %s not found", name)
		}
		return action(set, q)
	}
}

func (rg *region) createStackSet(q *request) error {
	f, name := q.form, q.form.Get("StackSetName")
	if err := cmp.Or(checkName("stackSetName", name, namePattern), checkName("clientRequestToken", q.Token, tokenPattern)); err != nil {
		return err
	}
	set := rg.stackSets[name]
	switch {
	case set == nil:
		set = &stackSet{
			region: rg, name: name, id: name + ":" + rg.server.uuid(), request: q.fingerprint(),
			model: cmp.Or(f.Get("PermissionModel"), "SELF_MANAGED"), callAs: cmp.Or(f.Get("CallAs"), "SELF"),
			spec: &spec{}, instances: map[place]*Instance{},
		}
		if set.model == "SERVICE_MANAGED" && !f.sent("AutoDeployment") {
			return invalid("AutoDeployment is required")
		}
		if err := set.configure(f); err != nil {
			return err
		}
		rg.stackSets[name], rg.stackSets[set.id] = set, set
	case set.request != q.fingerprint() || rg.server.opts.RejectResend:
		return refusal(409, "NameAlreadyExistsException", "StackSet %s already exists", name)
	case len(set.operations) > 0:
		return refusal(409, "CreatedButModifiedException", "StackSet %s exists, but has been changed", name)
	}
	return q.replyXML(struct{ StackSetId string }{set.id})
}

// configure takes the template and settings of a create or update.
func (set *stackSet) configure(f form) error {
	if set.model == "SERVICE_MANAGED" && f.Has("AdministrationRoleARN") {
		return invalid("AdministrationRoleARN cannot be used with the SERVICE_MANAGED permission model")
	}
	if set.adminRole != "" && !f.Has("AdministrationRoleARN") {
		return invalid("StackSet %s uses a customized administration role, which must be specified", set.name)
	}
	next, err := set.region.readSpec(f, set.spec)
	if err != nil {
		return err
	}
	set.roleTemplate = f.Get("ExecutionRoleTemplateBody")
	if set.model == "SERVICE_MANAGED" && set.roleTemplate == "" && next.template.needsCustomRole() {
		return invalid("Macros and nested stacks need a custom execution role with the SERVICE_MANAGED permission model")
	}
	set.spec, set.adminRole, set.runRole = next, f.Get("AdministrationRoleARN"), cmp.Or(f.Get("ExecutionRoleName"), set.runRole)
	if f.sent("AutoDeployment") {
		set.autoDeploy = f.flag("AutoDeployment.Enabled")
	}
	if f.sent("ManagedExecution") {
		set.queues = f.flag("ManagedExecution.Active")
	}
	return nil
}

func (set *stackSet) arn() string { return set.region.arn("cloudformation", "stackset/"+set.id) }

func (set *stackSet) delete(q *request) error {
	if err := set.checkIdle(); err != nil {
		return err
	}
	if len(set.instances) > 0 {
		return refusal(409, "StackSetNotEmptyException", "StackSet is not empty")
	}
	set.deleted = true
	delete(set.region.stackSets, set.name)
	return q.replyEmpty()
}
