package awsfake

import (
	"cmp"
	"slices"
	"time"
)

func (rg *region) listStacks(q *request) error {
	type summary struct {
		StackId, StackName, StackStatus string
		CreationTime                    time.Time
		ParentId, RootId                string `xml:",omitempty"`
	}
	var all []summary
	statuses, at := q.form.list("StackStatusFilter"), rg.server.readTime()
	for _, st := range rg.stacks {
		if v := st.viewAt(at); v != nil && (len(statuses) == 0 || slices.Contains(statuses, v.StackStatus)) {
			all = append(all, summary{v.StackId, v.StackName, v.StackStatus, v.CreationTime, v.ParentId, v.RootId})
		}
	}
	part, next := page(rg.server, q, all)
	return q.replyXML(struct {
		Summaries []summary `xml:"StackSummaries>member"`
		NextToken string    `xml:",omitempty"`
	}{part, next})
}

func (rg *region) listStackSets(q *request) error {
	type summary struct{ StackSetId, StackSetName, Status, PermissionModel string }
	var all []summary
	for _, key := range sortedKeys(rg.stackSets) {
		set, status := rg.stackSets[key], "ACTIVE"
		if set.deleted {
			status = "DELETED"
		}
		if key == set.id && set.callAs == cmp.Or(q.form.Get("CallAs"), "SELF") && status == cmp.Or(q.form.Get("Status"), status) {
			all = append(all, summary{set.id, set.name, status, set.model})
		}
	}
	return replySummaries(rg.server, q, all)
}
