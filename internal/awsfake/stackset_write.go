package awsfake

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

type setOperation struct {
	SetOperation
	request         string
	spec            *spec
	overrides       map[string]string // nil leaves each instance's own
	results         []*instanceResult // region by region
	tolerance, pace limit
	parallel        bool // regions do not wait for each other, or stop each other
	created         time.Time
	ended           *time.Time
}

type instanceResult struct {
	Account, Region, Status            string
	OrganizationalUnitId, StatusReason string `xml:",omitempty"`
}

func (r *instanceResult) place() place { return place{r.Account, r.Region} }

// limit is a count, or a percentage of a region's accounts.
type limit struct{ count, percent int }

func readLimit(f form, name string) limit {
	return limit{f.number("OperationPreferences." + name + "Count"), f.number("OperationPreferences." + name + "Percentage")}
}

func (l limit) of(accounts int) int { return l.count + accounts*l.percent/100 }

func (set *stackSet) operation(id string) *setOperation {
	if i := slices.IndexFunc(set.operations, func(op *setOperation) bool { return op.ID == id }); i >= 0 {
		return set.operations[i]
	}
	return nil
}

func (set *stackSet) checkIdle() error {
	for _, op := range set.operations {
		if op.ended == nil {
			return refusal(409, "OperationInProgressException", "Another Operation on StackSet %s is in progress: %s", set.arn(), op.ID)
		}
	}
	return nil
}

// submit accepts an operation, once prepare has chosen its instances.
func (set *stackSet) submit(q *request, action string, prepare func(*setOperation) error) error {
	s, f, id := set.region.server, q.form, q.form.Get("OperationId")
	if err := checkName("operationId", id, tokenPattern); err != nil {
		return err
	}
	if earlier := set.operation(id); earlier != nil {
		return set.resubmit(q, earlier)
	}
	busy := set.checkIdle()
	if busy != nil && !set.queues {
		return busy
	}
	op := &setOperation{
		SetOperation: SetOperation{id, action, "QUEUED"}, request: q.fingerprint(), created: s.clock.stamp(),
		tolerance: readLimit(f, "FailureTolerance"), pace: readLimit(f, "MaxConcurrent"),
		parallel: f.Get("OperationPreferences.RegionConcurrencyType") == "PARALLEL",
	}
	if err := prepare(op); err != nil {
		return err
	}
	op.spec, set.operations = set.spec, append(set.operations, op)
	if busy == nil {
		set.start(op)
	}
	return q.replyXML(struct{ OperationId string }{id})
}

func (set *stackSet) resubmit(q *request, earlier *setOperation) error {
	switch {
	case earlier.request != q.fingerprint() || set.region.server.opts.RejectResend:
		return refusal(409, "OperationIdAlreadyExistsException", "Operation with Id %s already exists", earlier.ID)
	case earlier != set.operations[len(set.operations)-1]:
		return refusal(409, "StaleRequestException", "Another operation has been performed on this StackSet since %s", earlier.ID)
	}
	return q.replyXML(struct{ OperationId string }{earlier.ID})
}

// targets lists the accounts and regions that a call names.
func (set *stackSet) targets(f form) ([]*instanceResult, error) {
	accounts := slices.Concat(f.list("Accounts"), f.list("DeploymentTargets.Accounts"))
	units, regions := f.list("DeploymentTargets.OrganizationalUnitIds"), f.list("Regions")
	unitOf := map[string]string{}
	switch managed := set.model == "SERVICE_MANAGED"; {
	case managed && (len(units) == 0 || f.sent("Accounts")):
		return nil, invalid("StackSets with SERVICE_MANAGED permission model can only have OrganizationalUnit as target")
	case !managed && len(units) > 0:
		return nil, invalid("StackSets with SELF_MANAGED permission model can only have accounts as target")
	case len(units) > 50:
		return nil, invalid("At most 50 organizational units can be targeted")
	case len(regions) == 0 || len(accounts)+len(units) == 0:
		return nil, invalid("Both regions and accounts or deployment targets must be specified")
	case managed:
		unitOf = set.region.server.members(units, accounts, f.Get("DeploymentTargets.AccountFilterType"))
		accounts = sortedKeys(unitOf)
	}
	var targets []*instanceResult
	for _, region := range regions {
		for _, account := range accounts {
			targets = append(targets, &instanceResult{Account: account, Region: region, Status: "PENDING", OrganizationalUnitId: unitOf[account]})
		}
	}
	return targets, nil
}

// members maps each chosen account to its organizational unit.
func (s *Server) members(units, named []string, filter string) map[string]string {
	unitOf := map[string]string{}
	for _, unit := range units {
		for _, account := range s.units[unit] {
			isNamed := slices.Contains(named, account)
			if (filter != "INTERSECTION" || isNamed) && (filter != "DIFFERENCE" || !isNamed) {
				unitOf[account] = unit
			}
		}
	}
	return unitOf
}

func (set *stackSet) existingTargets(f form) ([]*instanceResult, error) {
	targets, err := set.targets(f)
	for _, target := range targets {
		if set.instances[target.place()] == nil {
			return nil, errNoInstance(target.place())
		}
	}
	return targets, err
}

func (op *setOperation) readOverrides(f form, set *stackSet) (err error) {
	if f.sent("ParameterOverrides") {
		op.overrides, err = readParameters(f, "ParameterOverrides", set.spec.parameters)
	}
	return err
}

func (set *stackSet) createInstances(q *request) error {
	return set.submit(q, "CREATE", func(op *setOperation) (err error) {
		op.results, err = set.targets(q.form)
		return cmp.Or(err, op.readOverrides(q.form, set))
	})
}

func (set *stackSet) updateInstances(q *request) error {
	return set.submit(q, "UPDATE", func(op *setOperation) (err error) {
		op.results, err = set.existingTargets(q.form)
		return cmp.Or(err, op.readOverrides(q.form, set))
	})
}

func (set *stackSet) deleteInstances(q *request) error {
	return set.submit(q, "DELETE", func(op *setOperation) (err error) {
		op.results, err = set.targets(q.form)
		return err
	})
}

// update keeps the new template whatever becomes of the operation.
func (set *stackSet) update(q *request) error {
	return set.submit(q, "UPDATE", func(op *setOperation) (err error) {
		if q.form.sent("Regions") || q.form.sent("Accounts") || q.form.sent("DeploymentTargets") {
			if op.results, err = set.existingTargets(q.form); err != nil {
				return err
			}
		} else {
			for _, at := range set.places() {
				op.results = append(op.results, &instanceResult{
					Account: at.account, Region: at.region, Status: "PENDING", OrganizationalUnitId: set.instances[at].OrganizationalUnit,
				})
			}
		}
		old := set.spec
		if err := set.configure(q.form); err != nil {
			return err
		}
		changed := old.template != set.spec.template || !maps.Equal(old.parameters, set.spec.parameters)
		for _, instance := range set.instances {
			if changed && instance.Status == "CURRENT" {
				instance.Status = "OUTDATED"
			}
		}
		return nil
	})
}
