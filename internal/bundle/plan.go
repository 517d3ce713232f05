package bundle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/trigger"
)

// inlineLimit is the largest TemplateBody.
const inlineLimit = 51_200

// way is how content gets to CloudFormation.
type way int

const (
	leftAlone  way = iota
	asWritten      // the template names a version itself
	inline         // the root only
	byCopy         // in the artifact bucket
	byVersion      // where it is, by version id
	loose          // where it is, and CloudFormation reads whatever is there then
	unsendable     // it is not in S3, and cannot be copied there
)

func (w way) pinned() bool   { return w >= asWritten && w <= byVersion }
func (w way) rewrites() bool { return w == byCopy || w == byVersion }

const noPin = "there is no artifact_bucket, and no version id that can be used"

// plan decides the way for everything. editable says whether the root may be sent with changes.
func (b *Bundle) plan(editable bool) {
	root := b.root
	switch root.reason = ""; {
	case root.content.Size <= inlineLimit:
		root.way = inline
	case b.bucket.Name != "":
		root.way = byCopy
	case root.source.Location.Scheme != trigger.S3:
		root.way, root.reason = unsendable, fmt.Sprintf("it has %d bytes, and over %d CloudFormation reads a template only from S3", root.content.Size, inlineLimit)
	case strings.HasPrefix(root.source.Location.Key, copyPrefix):
		root.way = asWritten // a copy named by its hash cannot change
	case b.use.Spread != nil:
		root.way, root.reason = root.withoutPin("it is too large to send inline; " + noCopy)
	case root.content.Version != "":
		root.way = byVersion
	default:
		root.way, root.reason = loose, "it is too large to send inline; "+noPin
	}
	b.planBelow(root, editable)
}

func (b *Bundle) planBelow(parent *item, editable bool) {
	fixDiverging(parent.children)
	for _, it := range parent.children {
		if it.tracked {
			it.way, it.reason = b.wayFor(it, editable)
			it.respelt = it.ref.Resolved && it.ref.Fixed == "" && editable
			b.planBelow(it, it.way == byCopy)
			it.stays = b.mayStay(it)
		}
	}
	for _, it := range parent.children {
		// One text cannot name both a pin and a place.
		it.stays = it.stays && (it.ref.Shared == "" || !slices.ContainsFunc(parent.children, func(other *item) bool {
			return other.ref.Shared == it.ref.Shared && other.way.rewrites() && !other.stays
		}))
		if it.stays {
			it.way, it.reason = loose, "it runs from there already, and is pinned when it changes"
		}
	}
}

// fixDiverging marks the templates that one text names, if they pull in different content and so need different copies.
func fixDiverging(siblings []*item) {
	first, diverges := map[string]string{}, map[string]bool{}
	for _, it := range siblings {
		if it.ref.Shared == "" {
			continue
		}
		var below []string
		for child := range it.all() {
			if child != it && child.tracked {
				below = append(below, child.place(), child.content.SHA256)
			}
		}
		key := keyOf(below...)
		first[it.ref.Shared] = cmp.Or(first[it.ref.Shared], key)
		diverges[it.ref.Shared] = diverges[it.ref.Shared] || first[it.ref.Shared] != key
	}
	for _, it := range siblings {
		if diverges[it.ref.Shared] {
			it.ref.Fixed = cmp.Or(it.ref.Fixed, "the iterations of a Fn::ForEach share its text but pull in different content")
		}
	}
}

func (b *Bundle) wayFor(it *item, editable bool) (way, string) {
	loc, why := it.source.Location, it.ref.Fixed
	if why == "" && !editable {
		why = "the template that names it cannot be sent with changes unless it is copied to artifact_bucket"
	}
	if why == "" && b.use.Spread != nil {
		why = b.whyNoCopy(it)
	}
	switch {
	case it.ref.Kind == template.KindSSM && !it.ref.Dynamic:
		return leftAlone, "CloudFormation reads it again at each update"
	case it.ref.Kind == template.KindSSM && why == "":
		return byVersion, ""
	case it.ref.Kind == template.KindSSM:
		return loose, why
	case loc.Version != "" && !it.misspelt() && (why != "" || b.bucket.Name == "" || !slices.ContainsFunc(it.children, isTracked)):
		return asWritten, ""
	case why != "" && b.use.Spread != nil && editable && it.ref.Fixed == "":
		return it.withoutPin(why)
	case why != "" && (it.misspelt() || loc.Scheme != trigger.S3):
		return unsendable, why
	case why != "":
		return loose, why
	case b.bucket.Name != "":
		return byCopy, ""
	case loc.Scheme != trigger.S3:
		return unsendable, "CloudFormation reads it only from S3"
	case it.content.Version != "" && it.ref.Versioned:
		return byVersion, ""
	}
	return loose, noPin
}

// mayStay reports whether to do without a pin, which would redeploy the same code, and so replace a layer.
// A template costs nothing to pin, and stays only to restore an adopted stack to the letter.
func (b *Bundle) mayStay(it *item) bool {
	if !it.way.rewrites() || it.misspelt() || it.source.Location.Version != "" || it.moved ||
		it.source.Location.Scheme != trigger.S3 && it.ref.Kind != template.KindSSM {
		return false
	}
	if sum, known := b.use.Memory.Loose[it.looseKey()]; known && it.readOnce() {
		return sum == it.content.SHA256
	}
	return b.replay != nil && b.replay.adopted && b.replay.byName[it.name].InPlace && !slices.ContainsFunc(it.children, (*item).rewritten)
}

func isTracked(it *item) bool { return it.tracked }

// misspelt reports whether CloudFormation would refuse the location as it is written.
func (it *item) misspelt() bool {
	return it.relative || it.ref.Kind == template.KindNested && strings.HasPrefix(it.ref.Location, "s3://")
}

// rewritten reports whether the template that is sent names it otherwise than its author did.
func (it *item) rewritten() bool {
	return it.way.rewrites() || it.way == loose && (it.misspelt() || it.respelt)
}

// readOnce reports whether CloudFormation reads it again only when its location changes.
func (it *item) readOnce() bool { return !it.isTemplate() }

// looseKey leaves out a location whose move CloudFormation would not see.
func (it *item) looseKey() string {
	if it.ref.Resolved && !it.respelt {
		return keyOf(it.name)
	}
	return keyOf(it.name, it.place())
}

// Obstacle says why the bundle cannot be deployed, or returns nil.
func (b *Bundle) Obstacle() error {
	if b.unreached != "" {
		return fmt.Errorf("that revision used %s, which its templates no longer lead to\nSet back the kept parameter, secret or SSM value that chose it", b.unreached)
	}
	for it := range b.root.all() {
		if err := cmp.Or(b.neverKept(it), b.irretrievable(it)); err != nil {
			return err
		}
		if it.way == unsendable {
			return fmt.Errorf("%s %s cannot be sent: %s\n%s", it.ref.Kind, it.source.Location, it.reason, b.remedy(it, "Set artifact_bucket (or --artifact-bucket) to a bucket that restack may copy it to"))
		}
		if was, ok := b.use.Memory.Loose[it.looseKey()]; ok && it.way == loose && it.readOnce() && was != it.content.SHA256 {
			return b.undeployable(it)
		}
	}
	return nil
}

func (b *Bundle) undeployable(it *item) error {
	return fmt.Errorf("%s has changed, but CloudFormation redeploys %s only if its location changes, and it cannot be pinned: %s\n%s",
		it.source.Location, it.ref.LogicalID, it.reason,
		b.remedy(it, "Set artifact_bucket (or --artifact-bucket), or turn on versioning in its bucket and upload it again"))
}

func (b *Bundle) remedy(it *item, usual string) string {
	if it.ref.Fixed != "" {
		return "Give each version a location of its own, or list it in ignore"
	}
	if b.use.Spread != nil {
		return b.spreadRemedy(it)
	}
	return usual
}
