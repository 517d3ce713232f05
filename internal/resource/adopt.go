package resource

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/restack/restack/internal/bundle"
	"github.com/restack/restack/internal/hashing"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
	"github.com/restack/restack/trigger"
)

// Met is what a record keeps of a resource that differed from its config, and has not been written to yet.
type Met struct {
	// Operation is the one whose result is revision zero.
	Operation string `json:"operation"`
	// Inputs is a hash of the revision that was last compared with it, and Moved names the content that differed.
	Inputs string   `json:"inputs"`
	Moved  []string `json:"moved,omitempty"`
}

// Adoption compares a spec with the resource that exists. Its bundle has been followed, and Obs has its inputs.
type Adoption struct {
	*Templated
	View     reconcile.View
	Obs      *reconcile.Observation
	Bundle   *bundle.Bundle
	Merged   Merged
	Own      map[string]reconcile.Text
	Existing Existing
	// Template returns the one that is deployed.
	Template func(context.Context) ([]byte, error)
	// Memory and Met are in the kind's state, which Adopt brings up to date.
	Memory *bundle.Memory
	Met    *Met
}

// Relate tells the observation what every look needs of the resource, and reports whether that is to be adopted.
// managed names the tags and settings that restack has set.
func (a Adoption) Relate(managed []string) (adopt bool) {
	applied := a.View.Record.Applied
	a.Obs.Revision.Unmanaged = a.Unmanaged(a.Existing, a.Own, managed)
	if a.diffAgainstLive(); applied != nil && a.View.Replay == nil {
		a.copyCode() // artifact_bucket may be new
	}
	return applied == nil && !a.Partial && a.View.Replay == nil
}

// Adopt is for a resource that has no applied revision. It reports whether that runs this revision.
func (a Adoption) Adopt(ctx context.Context) (runs bool, err error) {
	vouched := a.Obs.Runs(a.Obs.Revision.Inputs)
	met := Met{Operation: a.Existing.Operation, Inputs: a.inputsHash(), Moved: a.Met.Moved}
	found := &reconcile.Found{Differences: a.differences(a.Existing, a.Bundle.Summary, a.Merged, a.Own)}
	if !vouched && met.Operation == a.Met.Operation && met.Inputs == a.Met.Inputs && len(met.Moved)+len(found.Differences) > 0 {
		// A first apply that is held is not compared again on each pass.
		found.Differences, a.Obs.Found = append(a.contentReasons(met.Moved), found.Differences...), found
		return false, nil
	}
	live, c, err := a.compare(ctx, vouched)
	if err != nil || live == nil {
		if vouched {
			*a.Memory = a.Bundle.Remember()
		}
		return vouched, err
	}
	a.Bundle.Redescribe(&a.Obs.Revision)
	found.Differences, a.Obs.Found = append(a.contentReasons(c.Moved), found.Differences...), found
	if runs = vouched || len(found.Differences) == 0; runs {
		*a.Memory, *a.Met, found.Differences, a.Obs.Revision.Adopted = c.Memory, Met{}, nil, true
		a.copyCode()
		return true, nil
	}
	if met.Operation != a.Met.Operation {
		found.Revision = a.zero(live)
	}
	if uncopied := live.NoteCopies(a.Memory); uncopied || found.Revision != nil {
		a.Obs.Preserve = func(ctx context.Context) error {
			if err := live.CopyCode(ctx); err != nil {
				return preserving(err)
			}
			return preserving(live.Keep(ctx, a.View.Blobs, nil))
		}
	}
	met.Moved = c.Moved
	*a.Met = met
	return false, nil
}

// copyCode has the code that stays in place copied, unless that has been done.
func (a Adoption) copyCode() {
	if a.Bundle.NoteCopies(a.Memory) {
		a.Obs.Preserve = func(ctx context.Context) error { return preserving(a.Bundle.CopyCode(ctx)) }
	}
}

func preserving(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, trigger.ErrMoved):
		return reconcile.ErrLookAgain
	}
	return fmt.Errorf("keep what is deployed, for a rollback: %w", err)
}

func (a Adoption) compare(ctx context.Context, vouched bool) (live *bundle.Bundle, c bundle.Comparison, err error) {
	body, err := a.Template(ctx)
	if err != nil {
		return nil, c, err
	}
	e := a.Existing
	live, err = a.Bundle.Live(ctx, bundle.Running{Template: body, Parameters: LiveValues(e.Parameters), Resolved: e.Resolved, Since: e.Since, Vouched: vouched})
	if live != nil {
		a.Bundle.Learn(live, a.Memory)
		c, err = a.Bundle.Compare(ctx, live)
	}
	return live, c, err
}

func (a Adoption) inputsHash() string {
	fields := []string{a.Content.ArtifactBucket}
	for _, in := range a.Obs.Revision.Inputs {
		fields = append(fields, hashing.Fields(in.Name, in.Value, in.Label))
	}
	slices.Sort(fields)
	return hashing.Fields(fields...)
}

func (a Adoption) contentReasons(moved []string) (reasons []store.Reason) {
	for _, in := range a.Obs.Revision.Inputs {
		if r := (store.Reason{Input: in.Label, To: in.Value}); slices.Contains(moved, in.Name) && !slices.Contains(reasons, r) {
			reasons = append(reasons, r)
		}
	}
	return reasons
}

// zero describes what exists as the config would have, had it given the live values.
func (a Adoption) zero(live *bundle.Bundle) *store.Revision {
	e := a.Existing
	was := Templated{
		Parameters: withValues(a.Parameters, e.Parameters), Tags: withValues(a.Tags, e.Tags),
		Capabilities: Union(e.Capabilities, live.Capabilities()),
	}
	for _, name := range e.Deployed.NoEcho {
		if v, isSet := was.Parameters[name]; isSet {
			was.Parameters[name] = reconcile.Text{Value: v.Value, Secret: true}
		}
	}
	r := &store.Revision{
		Inputs:    was.Inputs(a.View, withValues(thoseSet(a.Own), e.Settings)),
		Kept:      was.Merge(live.Summary, a.View, e.Deployed.ReadBack(e.Parameters), e.Deployed, nil).Values,
		Unmanaged: a.Unmanaged(e, a.Own, nil),
	}
	live.Describe(r)
	return r
}

// withValues returns the live values of the names that are wanted, as secret as those are.
func withValues(wanted map[string]reconcile.Text, live map[string]string) map[string]reconcile.Text {
	texts := map[string]reconcile.Text{}
	for name, v := range wanted {
		if value, ok := live[name]; ok {
			texts[name] = reconcile.Text{Value: value, Secret: v.Secret}
		}
	}
	return texts
}

// diffAgainstLive has the templates compared with those that are deployed, if the record does not describe those.
func (a Adoption) diffAgainstLive() {
	fromRecord, rec := a.Obs.Diff, a.View.Record
	outside := slices.ContainsFunc(a.Obs.Outside, func(r store.Reason) bool {
		return r.Input == "template"+Outside || !strings.HasSuffix(r.Input, Outside)
	})
	if rec.Applied != nil && !outside {
		return
	}
	a.Obs.Diff = func(ctx context.Context) ([]reconcile.Diff, error) {
		live, c, err := a.compare(ctx, false)
		if live == nil && err == nil {
			return fromRecord(ctx)
		}
		return c.Diffs, err
	}
}
