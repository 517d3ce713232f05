package awsfake

import (
	"maps"
	"slices"
	"time"
)

// start runs an operation in batches that together take one operation time.
func (set *stackSet) start(op *setOperation) {
	op.Status = "RUNNING"
	op.results = slices.DeleteFunc(op.results, func(r *instanceResult) bool {
		instance := set.instances[r.place()]
		return instance == nil && op.Action != "CREATE" || instance != nil && instance.Status == "INOPERABLE" && op.Action != "DELETE"
	})
	for _, r := range op.results {
		if set.instances[r.place()] == nil {
			set.instances[r.place()] = &Instance{Account: r.Account, Region: r.Region, OrganizationalUnit: r.OrganizationalUnitId}
		}
		set.instances[r.place()].LastOperationID = op.ID
		set.mark(r, "PENDING", "User Initiated")
	}
	batches := op.batches()
	set.runBatches(op, batches, set.region.server.opts.OperationTime/time.Duration(len(batches)+1))
}

func (op *setOperation) inRegion(region string) []*instanceResult {
	return slices.DeleteFunc(slices.Clone(op.results), func(r *instanceResult) bool { return r.Region != region })
}

func (op *setOperation) batches() [][]*instanceResult {
	var batches [][]*instanceResult
	for rest := op.results; len(rest) > 0; {
		peers := op.inRegion(rest[0].Region)
		size := max(1, min(op.pace.of(len(peers)), op.tolerance.of(len(peers))+1))
		batches, rest = slices.AppendSeq(batches, slices.Chunk(peers, size)), rest[min(len(peers), len(rest)):]
	}
	return batches
}

// exceeded reports whether a region has more failures than are tolerated.
func (op *setOperation) exceeded(region string) bool {
	peers, failures := op.inRegion(region), 0
	for _, r := range peers {
		if r.Status == "FAILED" {
			failures++
		}
	}
	return failures > op.tolerance.of(len(peers))
}

func (op *setOperation) failed() bool {
	return slices.ContainsFunc(op.results, func(r *instanceResult) bool { return r.Status == "FAILED" && op.exceeded(r.Region) })
}

func (set *stackSet) runBatches(op *setOperation, batches [][]*instanceResult, slot time.Duration) {
	clock := &set.region.server.clock
	if len(batches) == 0 {
		clock.after(slot, func() { set.end(op) })
		return
	}
	batch := batches[0]
	if stopping := op.Status == "STOPPING"; stopping || op.exceeded(batch[0].Region) || !op.parallel && op.failed() {
		reason := "Cancelled since failure tolerance has exceeded"
		if stopping {
			reason = "Cancelled since the operation was stopped"
		}
		for _, r := range batch {
			set.mark(r, "CANCELLED", reason)
		}
		set.runBatches(op, batches[1:], slot)
		return
	}
	for _, r := range batch {
		set.mark(r, "RUNNING", "User Initiated")
	}
	clock.after(slot, func() {
		for _, r := range batch {
			set.deploy(op, r)
		}
		set.runBatches(op, batches[1:], slot)
	})
}

func (set *stackSet) mark(r *instanceResult, status, reason string) {
	r.Status, r.StatusReason = status, reason
	if instance := set.instances[r.place()]; instance != nil {
		instance.Status, instance.DetailedStatus, instance.Reason = "OUTDATED", status, reason
	}
}

func (set *stackSet) deploy(op *setOperation, r *instanceResult) {
	s, instance := set.region.server, set.instances[r.place()]
	if countDown(s.instanceFailures, r.Account+"/"+r.Region) {
		set.mark(r, "FAILED", "Simulated failure")
		if op.Action == "DELETE" && instance != nil {
			instance.Status = "INOPERABLE"
		}
		return
	}
	set.mark(r, "SUCCEEDED", "")
	if op.Action == "DELETE" {
		delete(set.instances, r.place())
		return
	}
	if op.overrides != nil {
		instance.Overrides = op.overrides
	}
	if instance.StackID == "" {
		instance.StackID = s.In(r.Account, r.Region).region().arn("cloudformation", "stack/StackSet-"+set.name+"-"+s.uuid()+"/"+s.uuid())
	}
	instance.Status, instance.Template, instance.Parameters = "CURRENT", op.spec.body(), op.spec.values()
	maps.Copy(instance.Parameters, instance.Overrides)
}

func (set *stackSet) end(op *setOperation) {
	switch op.ended = new(set.region.server.clock.stamp()); {
	case op.Status == "STOPPING":
		op.Status = "STOPPED"
	case op.failed():
		op.Status = "FAILED"
	default:
		op.Status = "SUCCEEDED"
	}
	if i := slices.IndexFunc(set.operations, func(next *setOperation) bool { return next.Status == "QUEUED" }); i >= 0 {
		set.start(set.operations[i])
	}
}
