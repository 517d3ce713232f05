package awsfake

import (
	"cmp"
	"slices"
	"time"
)

type stackSetView struct {
	StackSetId, StackSetName, StackSetARN    string
	Status, PermissionModel, TemplateBody    string
	AdministrationRoleARN, ExecutionRoleName string          `xml:",omitempty"`
	AutoDeployment                           bool            `xml:"AutoDeployment>Enabled"`
	ManagedExecution                         bool            `xml:"ManagedExecution>Active"`
	Parameters                               []parameterView `xml:"Parameters>member"`
	Tags                                     []tagView       `xml:"Tags>member"`
	Capabilities                             []string        `xml:"Capabilities>member"`
	Regions                                  []string        `xml:"Regions>member"`
	OrganizationalUnitIds                    []string        `xml:"OrganizationalUnitIds>member"`
}

func (set *stackSet) describe(q *request) error {
	v := stackSetView{
		StackSetId: set.id, StackSetName: set.name, StackSetARN: set.arn(), Status: "ACTIVE", PermissionModel: set.model,
		TemplateBody: asciiOnly(set.spec.body()), AutoDeployment: set.autoDeploy, ManagedExecution: set.queues,
		Parameters: set.spec.parameterViews(), Tags: set.spec.tagViews(), Capabilities: set.spec.capabilities,
	}
	if set.deleted {
		v.Status = "DELETED"
	}
	if set.model == "SELF_MANAGED" {
		v.AdministrationRoleARN = cmp.Or(set.adminRole, "arn:aws:iam::"+set.region.account+":role/AWSCloudFormationStackSetAdministrationRole")
		v.ExecutionRoleName = cmp.Or(set.runRole, "AWSCloudFormationStackSetExecutionRole")
	}
	regions, units := map[string]bool{}, map[string]bool{}
	for _, instance := range set.instances {
		regions[instance.Region], units[instance.OrganizationalUnit] = true, true
	}
	delete(units, "")
	v.Regions, v.OrganizationalUnitIds = sortedKeys(regions), sortedKeys(units)
	return q.replyXML(struct{ StackSet stackSetView }{v})
}

func replySummaries[T any](s *Server, q *request, all []T) error {
	part, next := page(s, q, all)
	return q.replyXML(struct {
		Summaries []T    `xml:"Summaries>member"`
		NextToken string `xml:",omitempty"`
	}{part, next})
}

type instanceView struct {
	StackSetId, Account, Region, Status string
	DetailedStatus                      string `xml:"StackInstanceStatus>DetailedStatus"`
	StatusReason, StackId               string `xml:",omitempty"`
	OrganizationalUnitId                string `xml:",omitempty"`
	LastOperationId                     string
}

func (set *stackSet) instanceView(i *Instance) instanceView {
	return instanceView{set.id, i.Account, i.Region, i.Status, i.DetailedStatus, i.Reason, i.StackID, i.OrganizationalUnit, i.LastOperationID}
}

func (set *stackSet) listInstances(q *request) error {
	var views []instanceView
	for _, at := range set.places() {
		if at == (place{cmp.Or(q.form.Get("StackInstanceAccount"), at.account), cmp.Or(q.form.Get("StackInstanceRegion"), at.region)}) {
			views = append(views, set.instanceView(set.instances[at]))
		}
	}
	return replySummaries(set.region.server, q, views)
}

func (set *stackSet) describeInstance(q *request) error {
	at := place{q.form.Get("StackInstanceAccount"), q.form.Get("StackInstanceRegion")}
	if set.instances[at] == nil {
		return errNoInstance(at)
	}
	return q.replyXML(struct{ StackInstance instanceView }{set.instanceView(set.instances[at])})
}

type setOperationView struct {
	StackSetId, OperationId, Action, Status string
	CreationTimestamp                       time.Time
	EndTimestamp                            *time.Time
}

func (set *stackSet) operationView(op *setOperation) setOperationView {
	return setOperationView{set.id, op.ID, op.Action, op.Status, op.created, op.ended}
}

func (set *stackSet) findOperation(q *request) (*setOperation, error) {
	if op := set.operation(q.form.Get("OperationId")); op != nil {
		return op, nil
	}
	return nil, refusal(404, "OperationNotFoundException", "Operation %s not found", q.form.Get("OperationId"))
}

func (set *stackSet) describeOperation(q *request) error {
	op, err := set.findOperation(q)
	if err != nil {
		return err
	}
	return q.replyXML(struct{ StackSetOperation setOperationView }{set.operationView(op)})
}

func (set *stackSet) listOperations(q *request) error {
	var views []setOperationView
	for _, op := range slices.Backward(set.operations) {
		views = append(views, set.operationView(op))
	}
	return replySummaries(set.region.server, q, views)
}

func (set *stackSet) listOperationResults(q *request) error {
	op, err := set.findOperation(q)
	if err != nil {
		return err
	}
	return replySummaries(set.region.server, q, op.results)
}
