package bundle

import (
	"cmp"
	"slices"
	"strings"

	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/trigger"
)

// Spread says that content runs in many accounts and regions, as a stack set's
// does. Neither is known to its templates, SSM is not read, and the only pin is
// a copy, so that no URL gets a query string.
type Spread struct {
	Regions []string
}

const noCopy = "there is no artifact_bucket, and a stack set is never pinned by version id"

// explain says why a location that is unknown will stay so.
func (s *Spread) explain(reason string) string {
	switch {
	case s == nil:
	case strings.Contains(reason, "AWS::Region"):
		return "it differs by region (AWS::Region)"
	case strings.Contains(reason, "AWS::AccountId"):
		return "it differs by account (AWS::AccountId)"
	}
	return reason
}

// copyWorks allows for code having to be in the region where it runs. It also
// asks where the original is, so that a pin stays right when regions are added.
func (b *Bundle) copyWorks(it *item) bool {
	home := b.session.Region
	return it.ref.Kind != template.KindCode || cmp.Or(it.content.Region, home) == home &&
		!slices.ContainsFunc(b.use.Spread.Regions, func(region string) bool { return region != home })
}

func (b *Bundle) whyNoCopy(it *item) string {
	switch {
	case !b.copyWorks(it):
		return "code must be in the region where it runs, and a copy would be in " + b.session.Region + " alone"
	case b.bucket.Name == "":
		return noCopy
	}
	return ""
}

// withoutPin leaves content where it is, if a URL with no query string can name it there.
func (it *item) withoutPin(why string) (way, string) {
	if loc := it.source.Location; loc.Scheme != trigger.S3 || loc.Version != "" {
		return unsendable, why
	}
	return loose, why
}

func (b *Bundle) spreadRemedy(it *item) string {
	if b.copyWorks(it) {
		return "Set artifact_bucket to a bucket that the target accounts can read"
	}
	return "Upload each version under a new key, to a bucket in each region, and name that key in the template or a parameter"
}
