package awsfake

import (
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"
	"unicode"
)

type stackView struct {
	StackId, StackName, StackStatus string
	CreationTime                    time.Time
	DisableRollback                 bool
	RollbackConfiguration           rollbackConfiguration
	LastUpdatedTime, DeletionTime   *time.Time
	EnableTerminationProtection     *bool
	StackStatusReason, Description  string          `xml:",omitempty"`
	RoleARN, ParentId, RootId       string          `xml:",omitempty"`
	Parameters                      []parameterView `xml:"Parameters>member"`
	Outputs                         []output        `xml:"Outputs>member"`
	Tags                            []tagView       `xml:"Tags>member"`
	Capabilities                    []string        `xml:"Capabilities>member"`
	NotificationARNs                []string        `xml:"NotificationARNs>member"`
	LastOperations                  []operationView `xml:"LastOperations>member"`
}

type operationView struct{ OperationId, OperationType string }

type timedView struct {
	since time.Time
	view  *stackView
}

// publish makes the stack's description readable, and keeps the older ones
// that a stale read can still reach.
func (st *stack) publish() {
	now := st.region.server.clock.now
	for len(st.views) > 1 && now.Sub(st.views[1].since) > maxStaleness {
		st.views = st.views[1:]
	}
	st.views = append(st.views, timedView{now, st.describe()})
}

func (st *stack) describe() *stackView {
	sp := st.spec
	v := &stackView{
		StackId: st.id, StackName: st.name, StackStatus: st.status, StackStatusReason: st.reason,
		CreationTime: st.created, DeletionTime: st.deleted,
		DisableRollback: st.paused, EnableTerminationProtection: new(st.protected),
		Parameters: sp.parameterViews(), Tags: sp.tagViews(), Outputs: st.outputs,
		Capabilities: sp.capabilities, NotificationARNs: sp.topics, RoleARN: sp.role, RollbackConfiguration: sp.rollback,
	}
	if sp.template != nil {
		v.Description = sp.template.root.get("Description").text
	}
	if st.parent != nil {
		v.ParentId, v.RootId = st.parent.id, st.root().id
	}
	if n := len(st.operations); n > 0 && !st.region.server.opts.Emulator {
		v.LastUpdatedTime = st.updated
		v.LastOperations = []operationView{{st.operations[n-1].ID, st.operations[n-1].Kind}}
	}
	return v
}

// viewAt returns nil if the stack did not exist yet.
func (st *stack) viewAt(at time.Time) *stackView {
	for _, v := range slices.Backward(st.views) {
		if !v.since.After(at) {
			return v.view
		}
	}
	return nil
}

// findAt is find as it would have answered at an earlier time.
func (rg *region) findAt(nameOrID string, at time.Time) *stack {
	for st := rg.stackByKey[nameOrID]; st != nil; st = st.namesake {
		v := st.viewAt(at)
		if v != nil && (nameOrID == st.id || nameOrID == st.name && v.StackStatus != "DELETE_COMPLETE") {
			return st
		}
	}
	return nil
}

type stacksResult struct {
	Stacks    []stackView `xml:"Stacks>member"`
	NextToken string      `xml:",omitempty"`
}

func (rg *region) describeStacks(q *request) error {
	name, at := q.form.Get("StackName"), rg.server.readTime()
	if name == "" {
		return q.replyXML(rg.pageOfStacks(max(0, q.form.number("NextToken")), at))
	}
	st := rg.findAt(name, at)
	if st == nil {
		return invalid("Stack with id %s does not exist", name)
	}
	return q.replyXML(stacksResult{Stacks: []stackView{*st.viewAt(at)}})
}

func (rg *region) pageOfStacks(start int, at time.Time) stacksResult {
	var result stacksResult
	size := rg.server.pageSize()
	for i := start; i < len(rg.stacks); i++ {
		v := rg.stacks[i].viewAt(at)
		if v == nil || v.StackStatus == "DELETE_COMPLETE" {
			continue
		}
		if len(result.Stacks) == size {
			result.NextToken = strconv.Itoa(i)
			break
		}
		listed := *v
		listed.EnableTerminationProtection = nil
		result.Stacks = append(result.Stacks, listed)
	}
	return result
}

// describeStackEvents counts its pages from the oldest event, so that new
// events do not shift them.
func (rg *region) describeStackEvents(q *request) error {
	name, at := q.form.Get("StackName"), rg.server.readTime()
	if q.form.Has("NextToken") {
		at = rg.server.clock.now
	}
	st := rg.findAt(name, at)
	if st == nil {
		return invalid("Stack [%s] does not exist", name)
	}
	end := sort.Search(len(st.events), func(i int) bool { return st.events[i].Timestamp.After(at) })
	if q.form.Has("NextToken") {
		end = min(end, max(0, q.form.number("NextToken")))
	}
	start := max(0, end-rg.server.pageSize())
	result := struct {
		StackEvents []event `xml:"StackEvents>member"`
		NextToken   string  `xml:",omitempty"`
	}{StackEvents: slices.Clone(st.events[start:end])}
	slices.Reverse(result.StackEvents)
	if start > 0 {
		result.NextToken = strconv.Itoa(start)
	}
	return q.replyXML(result)
}

// resourceView serves both calls that list resources; each ignores the rest.
type resourceView struct {
	StackId, StackName, LogicalResourceId    string
	ResourceType, ResourceStatus             string
	Timestamp, LastUpdatedTimestamp          time.Time
	PhysicalResourceId, ResourceStatusReason string `xml:",omitempty"`
}

func (rg *region) resourceViews(q *request) ([]resourceView, error) {
	st := rg.find(q.form.Get("StackName"))
	if st == nil {
		return nil, invalid("Stack '%s' does not exist", q.form.Get("StackName"))
	}
	var views []resourceView
	for _, id := range sortedKeys(st.resources) {
		if r, only := st.resources[id], q.form.Get("LogicalResourceId"); only == "" || only == id {
			views = append(views, resourceView{st.id, st.name, id, r.Type, r.Status, r.changed, r.changed, r.PhysicalID, r.reason})
		}
	}
	return views, nil
}

func (rg *region) describeStackResources(q *request) error {
	views, err := rg.resourceViews(q)
	if err != nil {
		return err
	}
	return q.replyXML(struct {
		StackResources []resourceView `xml:"StackResources>member"`
	}{views[:min(100, len(views))]})
}

func (rg *region) listStackResources(q *request) error {
	views, err := rg.resourceViews(q)
	if err != nil {
		return err
	}
	part, next := page(rg.server, q, views)
	return q.replyXML(struct {
		Summaries []resourceView `xml:"StackResourceSummaries>member"`
		NextToken string         `xml:",omitempty"`
	}{part, next})
}

func (rg *region) getTemplate(q *request) error {
	st := rg.find(q.form.Get("StackName"))
	if st == nil {
		return invalid("Stack with id %s does not exist", q.form.Get("StackName"))
	}
	return q.replyXML(struct{ TemplateBody string }{asciiOnly(st.spec.body())})
}

func asciiOnly(body string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return '?'
		}
		return r
	}, body)
}

func (rg *region) getTemplateSummary(q *request) error {
	t, err := rg.server.requestedTemplate(q.form, nil)
	if name := q.form.Get("StackName"); name != "" {
		st := rg.find(name)
		if st == nil || st.spec.template == nil {
			return invalid("Stack with id %s does not exist", name)
		}
		t = st.spec.template
	} else if err != nil {
		return err
	}
	type declaration struct {
		ParameterKey, ParameterType string
		DefaultValue                *string
		NoEcho                      bool
	}
	var result struct {
		Parameters   []declaration `xml:"Parameters>member"`
		Capabilities []string      `xml:"Capabilities>member"`
	}
	for _, key := range sortedKeys(t.parameters) {
		d := declaration{ParameterKey: key, ParameterType: t.parameters[key].get("Type").text, NoEcho: isNoEcho(t.parameters[key])}
		if fallback := t.parameters[key].get("Default"); fallback.kind != absent {
			d.DefaultValue = &fallback.text
		}
		result.Parameters = append(result.Parameters, d)
	}
	result.Capabilities = strings.Fields(t.iamCapability())
	return q.replyXML(result)
}

func (rg *region) getStackPolicy(q *request) error {
	st, err := rg.target(q)
	if err != nil {
		return err
	}
	return q.replyXML(struct {
		StackPolicyBody string `xml:",omitempty"`
	}{st.policy})
}
