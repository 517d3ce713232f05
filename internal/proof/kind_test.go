package proof

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// request is a write as it was prepared. The journal holds only its number.
type request struct {
	resource *resource
	author   *process
	revision revision
	// from is what the stack ran when it was observed, and stamp how many operations it had had.
	from               revision
	stamp              int
	observed, prepared int
	replay, forced     bool
	// keepsContent says that it only follows the outputs of an ancestor that is rolled back.
	keepsContent bool
	// retired says that its author's config was out of date before it was prepared.
	retired bool
	// ran says that its author has run it.
	ran bool
}

// span is a stretch of the history, in ticks.
type span struct{ from, to int }

// attempt is one send of a request.
type attempt struct {
	*request
	token   string
	sender  *process
	resumed bool
	// lease is the last that the sender took on the record, and leaseLost how that stood when check began.
	lease     *lease
	leaseLost bool
	// checkedAt is when the job's first check began.
	checkedAt time.Time
	// firstCheck and check are the job's first and latest calls to Job.Check.
	firstCheck, check span
}

func (p *process) prepare(req request) (number json.RawMessage, err error) {
	err = p.call(verbPrepare, req.resource.address, func() error {
		req.prepared, req.retired = p.tick, p.retired
		number, p.requests = strconv.AppendInt(nil, int64(len(p.requests)), 10), append(p.requests, &req)
		return nil
	})
	return number, err
}

// kind runs one process's jobs against the model's stacks.
type kind struct{ *process }

func (kind) PrepareDelete(context.Context, *store.Record) (json.RawMessage, error) {
	return nil, errors.New("the model deletes nothing")
}

func (k kind) Run(ctx context.Context, job *reconcile.Job) (reconcile.Outcome, error) {
	a := attempt{token: job.Token, sender: k.process, resumed: job.Resumed}
	var op *operation
	err := k.call(verbRun, job.Record.Key.Name, func() error {
		number, err := strconv.Atoi(string(job.Request))
		a.request = k.requests[number]
		k.judgeJob(&a)
		if job.Resumed {
			op = a.resource.startedBy(job.Token)
		}
		return err
	})
	switch {
	case err != nil:
		return reconcile.Outcome{}, err
	case op != nil:
		return k.follow(op)
	case job.AttachOnly:
		return reconcile.Outcome{End: reconcile.Unsent}, nil
	}
	return k.send(ctx, job, a)
}

// send goes on until it is not throttled.
func (k kind) send(ctx context.Context, job *reconcile.Job, a attempt) (reconcile.Outcome, error) {
	for {
		if err := k.check(ctx, job, &a); err != nil {
			return reconcile.Outcome{}, err
		}
		f := k.park(verbSend, a.resource.address)
		if f == killed {
			return reconcile.Outcome{}, errFault
		}
		a.check.to = k.tick
		if a.firstCheck.to == 0 {
			a.firstCheck = a.check
		}
		k.judgeSend(&a)
		if f != throttled {
			return k.transmit(&a, f)
		}
	}
}

func (k kind) check(ctx context.Context, job *reconcile.Job, a *attempt) error {
	if k.park(verbCheck, a.resource.address) == killed {
		return errFault
	}
	a.lease = k.leases[a.resource.recordName]
	a.check, a.leaseLost = span{from: k.tick}, a.lease == nil || a.lease.lost
	if a.checkedAt.IsZero() {
		a.checkedAt = time.Now()
	}
	return job.Check(ctx)
}

func (k kind) transmit(a *attempt, f fault) (reconcile.Outcome, error) {
	switch {
	case f == denied && !a.resumed:
		return reconcile.Outcome{End: reconcile.Refused, Message: "access denied"}, nil
	case f == denied, f == unreachable:
		return reconcile.Outcome{}, errFault
	case f == delayed:
		a.resource.delayed = a
		return reconcile.Outcome{}, errFault
	}
	op := k.receive(a, false)
	switch {
	case f == replyLost:
		return reconcile.Outcome{}, errFault
	case op == nil:
		return reconcile.Outcome{End: reconcile.Superseded}, nil
	}
	return k.follow(op)
}

func (k kind) follow(op *operation) (outcome reconcile.Outcome, err error) {
	err = k.await(op.resource, func() {
		live := op.resource.live()
		if outcome.Live = &live; op.failed {
			outcome.End, outcome.Message = reconcile.Broke, "it broke"
		}
	})
	return outcome, err
}

// await lets whatever runs on r end, and then calls look, if that is set.
func (p *process) await(r *resource, look func()) error {
	return p.call(verbAwait, r.address, func() error {
		if p.finish(r); look != nil {
			look()
		}
		return nil
	})
}
