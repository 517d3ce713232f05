package importer

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/cfn"
)

const delegatedAdmin = "DELEGATED_ADMIN"

// find lists what matches, stacks first and by name.
func (im *importer) find(ctx context.Context) ([]*found, error) {
	for _, glob := range im.Globs {
		if _, err := path.Match(glob, ""); err != nil {
			return nil, fmt.Errorf("%q is not a glob\nWrite a name, in which * stands for any text, ? for one character and [a-c] for one of those", glob)
		}
	}
	stacks, err := im.findStacks(ctx)
	if err != nil {
		return nil, err
	}
	sets, err := im.findSets(ctx)
	if err != nil {
		return nil, err
	}
	all := append(stacks, sets...)
	slices.SortStableFunc(all, func(a, b *found) int { return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name)) })
	var idle []string
	for _, glob := range im.Globs {
		if !slices.ContainsFunc(all, func(f *found) bool { return matches(glob, f.name) }) {
			idle = append(idle, fmt.Sprintf("%q", glob))
		}
	}
	if idle != nil {
		return nil, fmt.Errorf("no stack or stack set in %s/%s matches %s\nCheck --region and --profile, and quote a glob so that the shell leaves it alone",
			im.session.Account, im.session.Region, strings.Join(idle, " or "))
	}
	return all, nil
}

func matches(glob, name string) bool {
	ok, _ := path.Match(glob, name) // find has checked the glob
	return ok
}

func (im *importer) wants(name string) bool {
	return slices.ContainsFunc(im.Globs, func(glob string) bool { return matches(glob, name) })
}

// names returns the globs if each is a plain name, which can be asked for without the right to list.
func (im *importer) names() []string {
	if strings.ContainsAny(strings.Join(im.Globs, ""), `*?[\`) {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(im.Globs)))
}

func isDenied(err error) bool {
	return awsclient.StatusCode(err) == http.StatusForbidden || strings.HasPrefix(awsclient.Code(err), "AccessDenied")
}

func (im *importer) findStacks(ctx context.Context) ([]*found, error) {
	listed, err := cfn.New(im.session).List(ctx)
	switch {
	case isDenied(err) && im.names() != nil:
		listed, err = im.describeNames(ctx)
	case awsclient.Code(err) == "AccessDenied":
		err = fmt.Errorf("%w\nAllow cloudformation:ListStacks, or give each stack's whole name", err)
	}
	byName := map[string]*found{}
	var all []*found
	for _, s := range listed {
		f := byName[s.Name]
		if f == nil && im.wants(s.Name) {
			f = &found{kind: stackKind, name: s.Name, skip: skipDeleted}
			byName[s.Name], all = f, append(all, f)
		}
		// A name may have belonged to many stacks, of which one at most is live.
		if f != nil && s.Status != types.StackStatusDeleteComplete {
			f.id, f.skip = s.ID, whySkipped(s.Name, s.Status, s.Nested)
		}
	}
	return all, err
}

func (im *importer) describeNames(ctx context.Context) (listed []cfn.Listed, err error) {
	for _, name := range im.names() {
		s, err := cfn.New(im.session).Describe(ctx, name)
		if err != nil {
			return nil, err
		}
		if s != nil {
			listed = append(listed, cfn.Listed{ID: s.ID, Name: s.Name, Status: s.Status})
		}
	}
	return listed, nil
}

const skipDeleted = "deleted"

// instanceName is how CloudFormation names a set's stacks, which nothing else tells from any other.
var instanceName = regexp.MustCompile(`^StackSet-.+-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

func whySkipped(name string, status types.StackStatus, nested bool) string {
	switch {
	case status == types.StackStatusDeleteComplete, status == types.StackStatusDeleteInProgress:
		return skipDeleted
	case nested:
		return "nested in another stack"
	case instanceName.MatchString(name):
		return "an instance of a stack set"
	case cfn.LooksLikePreview(name, status):
		return "the empty stack of a preview"
	case status == types.StackStatusReviewInProgress:
		return "in REVIEW_IN_PROGRESS, with nothing deployed"
	}
	return ""
}

func (im *importer) findSets(ctx context.Context) (all []*found, err error) {
	for _, callAs := range []string{"", delegatedAdmin} {
		names, err := im.setNames(ctx, callAs)
		switch {
		case callAs == delegatedAdmin && cfn.IsRefusal(err): // as any other account is answered
		case isDenied(err):
			im.result.Warnings = append(im.result.Warnings, "stack sets are left out: "+err.Error()+"\nTo import them, allow cloudformation:ListStackSets")
		case err != nil:
			return nil, err
		}
		for _, name := range names {
			if im.wants(name) && !slices.ContainsFunc(all, func(f *found) bool { return f.name == name }) {
				all = append(all, &found{kind: setKind, name: name, callAs: callAs})
			}
		}
	}
	return all, nil
}

func (im *importer) setNames(ctx context.Context, callAs string) ([]string, error) {
	sets := cfn.NewSets(im.session, callAs)
	names, err := sets.Names(ctx)
	if !isDenied(err) || im.names() == nil {
		return names, err
	}
	var denied error
	for _, name := range im.names() {
		set, err := sets.Describe(ctx, name)
		if denied = cmp.Or(denied, err); set != nil {
			names = append(names, name)
		}
	}
	return names, denied
}
