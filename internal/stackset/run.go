package stackset

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// stored is a request as the journal holds it.
type stored struct {
	request
	resource.Overrun
}

// runner carries out one stored request.
type runner struct {
	*Kind
	stored
	job     *reconcile.Job
	session *awsclient.Session
	client  cfn.Sets
	watch   cfn.Watch
}

// Run implements [reconcile.Kind].
func (k *Kind) Run(ctx context.Context, job *reconcile.Job) (outcome reconcile.Outcome, err error) {
	r := &runner{Kind: k, job: job}
	if err := json.Unmarshal(job.Request, &r.stored); err != nil {
		return outcome, fmt.Errorf("read the stored request: %w", err)
	}
	if r.session, err = k.Pool.SessionIn(ctx, r.State.Access.Identity, job.Record.Key.Account); err != nil {
		return outcome, err
	}
	r.client = cfn.NewSets(r.session, r.State.Access.CallAs)
	err = r.Bound(ctx, job, r.Timeout, r.checkpoint, func(ctx context.Context, watch cfn.Watch) (err error) {
		r.watch = watch
		outcome, err = r.run(ctx)
		return err
	})
	return outcome, err
}

func (r *runner) run(ctx context.Context) (reconcile.Outcome, error) {
	for resumed := r.job.Resumed; r.Done < len(r.Steps); resumed = false {
		s := r.Steps[r.Done]
		result, err := r.do(ctx, s, resumed)
		if err == nil {
			err = r.learn(ctx, s, result)
		}
		if err != nil {
			return reconcile.Outcome{}, err
		}
		if result.End != cfn.Succeeded {
			return r.stop(ctx, result)
		}
		// A stop at the timeout came too late for a step that succeeded.
		if r.Done, r.TimedOut = r.Done+1, false; r.Done < len(r.Steps) {
			if err := r.checkpoint(ctx); err != nil {
				return reconcile.Outcome{}, err
			}
		}
	}
	return r.success(ctx)
}

func (r *runner) checkpoint(ctx context.Context) error {
	request, _ := json.Marshal(r.stored) // it was decoded from JSON
	return r.job.Checkpoint(ctx, request)
}

// main is the index of the step that defines the set, or -1.
func (r *runner) main() int {
	return slices.IndexFunc(r.Steps, func(s step) bool { return s.Definition != nil })
}

// token is the job's own for the main step, or else the first. AWS refuses one token for two calls.
func (r *runner) token() string {
	if r.Done == max(r.main(), 0) {
		return r.job.Token
	}
	return fmt.Sprintf("%s-%s-%d", r.job.Token, r.Steps[r.Done].Verb, r.Done)
}

func (r *runner) do(ctx context.Context, s step, resumed bool) (cfn.SetResult, error) {
	if s.Spares {
		s.Targets.Accounts = slices.DeleteFunc(slices.Clone(s.Targets.Accounts), func(account string) bool {
			return slices.Contains(r.State.Cover.Accounts, account)
		})
		if len(s.Targets.Accounts) == 0 {
			return cfn.SetResult{}, nil
		}
	}
	r.job.Report(reconcile.Event{Message: s.describe()})
	result, err := r.client.Do(ctx, cmp.Or(r.SetID, r.job.Record.Key.Name), s.SetCall, cfn.SetAttempt{
		Token: r.token(), Resumed: resumed, AttachOnly: r.job.AttachOnly, Check: r.job.Check, Stale: r.stale, Watch: r.watch,
		OnStarted: func(ctx context.Context, id string) error {
			r.Steps[r.Done].Started = id
			return r.checkpoint(ctx)
		},
	})
	if err == nil && s.Verb == cfn.Create && result.End == cfn.Moved {
		return r.recognise(ctx, s.Definition)
	}
	for _, o := range result.Outcomes {
		r.job.Report(reconcile.Event{Resource: o.Name(), Status: o.Result, Message: o.Reason})
	}
	return result, err
}

// stale reports whether the next step of an earlier pass's request must be judged anew.
func (r *runner) stale(ctx context.Context) (bool, error) {
	if !r.job.Resumed || r.Steps[len(r.Steps)-1].Verb == cfn.Delete {
		return false, nil
	}
	// The instances may have been listed again since --prune was agreed to, so the next one asks anew.
	if r.Steps[r.Done].Verb == cfn.Remove {
		return true, nil
	}
	operations, err := r.client.Operations(ctx, r.SetID, false)
	for _, op := range operations {
		if op.ID == r.After {
			break
		}
		if op.Action == types.StackSetOperationActionUpdate && !r.began(op.ID, r.job.Token) {
			return true, nil
		}
	}
	return false, err
}

func (s step) describe() string {
	if len(s.Targets.Regions) == 0 {
		return string(s.Verb) + " the stack set"
	}
	targets := s.Targets.Accounts
	if len(targets) == 0 {
		targets = s.Targets.Units
	}
	return fmt.Sprintf("%s %s in %s", s.Verb, some(targets), some(s.Targets.Regions))
}

// recognise takes a set whose name was taken for an earlier send's, if it is unused and
// just as it was sent. Any other, as one with a NoEcho value, is left for the next look to update.
func (r *runner) recognise(ctx context.Context, sent *cfn.Definition) (cfn.SetResult, error) {
	other := cfn.SetResult{End: cfn.Moved}
	set, err := r.client.Describe(ctx, r.job.Record.Key.Name)
	if set == nil {
		return other, err
	}
	operations, err := r.client.Operations(ctx, set.ID, false)
	parameters := maps.Clone(r.Next.Deployed.Defaults)
	if parameters == nil {
		parameters = map[string]string{}
	}
	maps.Copy(parameters, sent.Parameters)
	same := template.Fingerprint([]byte(set.Template)) == r.Next.Deployed.Fingerprint && set.ServiceManaged == sent.ServiceManaged &&
		maps.Equal(set.Parameters, parameters) && maps.Equal(set.Tags, sent.Tags) &&
		set.AdminRole == cmp.Or(sent.AdminRole, set.AdminRole) && set.ExecutionRole == cmp.Or(sent.ExecutionRole, set.ExecutionRole)
	if err != nil || len(operations) > 0 || !same {
		return other, err
	}
	return cfn.SetResult{ID: set.ID}, nil
}

// learn brings the state up to date with a step that has ended.
func (r *runner) learn(ctx context.Context, s step, result cfn.SetResult) error {
	if s.Verb == cfn.Create {
		r.SetID = result.ID
	}
	if result.End == cfn.Succeeded || result.End == cfn.Failed {
		r.State.Own = r.SetID
	}
	switch {
	case s.Definition != nil && (result.End == cfn.Succeeded || result.End == cfn.Failed):
		return r.takeDefinition(ctx, s.Definition, result.ID)
	case s.Verb != cfn.Add || result.End != cfn.Succeeded || len(s.Targets.Units) == 0:
		return nil
	case s.Covers:
		r.State.Cover.Accounts = resource.Union(r.State.Cover.Accounts, each(result.Outcomes, func(o cfn.InstanceOutcome) string { return o.Account }))
	}
	added := each(bare(s.Targets, nil), place.name)
	r.State.Owed = slices.DeleteFunc(r.State.Owed, func(name string) bool { return slices.Contains(added, name) })
	instances, err := r.client.Instances(ctx, r.SetID)
	r.State.Vacant = resource.Union(r.State.Vacant, each(bare(s.Targets, instances), place.name))
	return err
}

// takeDefinition sets the baseline. If someone else has updated the set since,
// the description is their work, and the next look must compare it with what was sent.
func (r *runner) takeDefinition(ctx context.Context, sent *cfn.Definition, operation string) error {
	st := &r.State
	st.Managed, st.Deployed, st.Content = r.Next.Managed, r.Next.Deployed, r.Next.Content
	set, err := r.client.Describe(ctx, r.SetID)
	if err != nil {
		return err
	}
	operations, err := r.client.Operations(ctx, r.SetID, true)
	if last := lastUpdate(operations); set == nil || last != nil && last.ID != operation {
		set = &cfn.Set{Parameters: st.Deployed.ReadBack(sent.Parameters), Tags: sent.Tags, AdminRole: sent.AdminRole, ExecutionRole: sent.ExecutionRole}
	} else {
		st.Deployed.Fingerprint = template.Fingerprint([]byte(set.Template))
	}
	st.leave(set, r.job.Hash)
	return err
}

const notEverywhere = "the set has kept a revision that did not reach every instance"

// stop ends the job at a step that did not succeed.
func (r *runner) stop(ctx context.Context, result cfn.SetResult) (reconcile.Outcome, error) {
	main := r.main()
	redefined := main >= 0 && (r.Done > main || r.Done == main && result.End == cfn.Failed)
	switch {
	case result.End == cfn.Unsent && redefined:
		return reconcile.Outcome{End: reconcile.Unsent, Live: r.learnt(), Doubt: notEverywhere}, nil
	case result.End == cfn.Unsent:
		return reconcile.Outcome{End: reconcile.Unsent, Live: r.learnt()}, nil
	case result.End == cfn.Moved && redefined:
		return r.success(ctx) // the next look plans what is left of the instances
	case result.End == cfn.Moved:
		return reconcile.Outcome{End: reconcile.Superseded, Live: r.learnt()}, nil
	case result.End == cfn.Refused && !redefined:
		return reconcile.Outcome{End: reconcile.Refused, Message: result.Message}, nil
	}
	outcome := reconcile.Outcome{End: reconcile.Broke, Message: result.Message + failures(result.Outcomes), Live: new(r.State.live(r.SetID))}
	if redefined {
		outcome.Doubt = notEverywhere
	}
	if result.Stopped {
		outcome = r.Blame(outcome, r.job, r.Timeout, "")
	}
	var inoperable []cfn.Instance
	for _, o := range result.Outcomes {
		if o.Inoperable() {
			inoperable = append(inoperable, o.Instance)
		}
	}
	if inoperable != nil {
		outcome.Message += "\n" + inoperableAdvice(inoperable, r.job.Record.Key.Name, r.State.Access, r.session.Region)
	}
	return outcome, nil
}

// learnt is what earlier steps have added to the record, if there were any.
func (r *runner) learnt() *store.Live {
	if r.Done == 0 {
		return nil
	}
	return new(r.State.live(r.SetID))
}

func (r *runner) success(ctx context.Context) (reconcile.Outcome, error) {
	doubt, err := r.Bundles.Recheck(ctx, r.session, r.Unpinned)
	return reconcile.Outcome{End: reconcile.Done, Live: new(r.State.live(r.SetID)), Doubt: doubt}, err
}
