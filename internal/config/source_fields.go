package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/trigger"
)

// Only some sources have these fields. They are not part of a source as a
// whole, so that using it whole neither fails nor makes a copy.
var (
	pinFields      = []string{"bucket", "key"}
	optionalFields = []string{"bucket", "key", "value", "version"}
)

func holdsValue(l trigger.Location) bool {
	return l.Scheme == trigger.SSM || l.Scheme == trigger.SecretsManager
}

func isPrefix(l trigger.Location) bool {
	return l.Scheme == trigger.S3 && (l.Key == "" || strings.HasSuffix(l.Key, "/"))
}

func (in *instance) optionalField(at hcl.Range, name string) *term {
	return lateTerm(in.use(name), func(e *evaluator) *term {
		if hint := in.whyNo(name, e.up[in.address]); hint != "" {
			return failure(problemAt(at, fmt.Sprintf("%s has no .%s", in.address, name), hint))
		}
		return in.field(e, name)
	})
}

// whyNo says why the source lacks a field, as far as that is known yet.
func (in *instance) whyNo(name string, offer reconcile.Offer) string {
	url, _ := in.argument("url").scalar()
	if read, ok := offer.Values.Fields["url"]; ok {
		url = read.Text()
	}
	l, err := trigger.Parse(url, in.module.dir)
	isPin, bucket := slices.Contains(pinFields, name), in.argument("artifact_bucket")
	pattern, isFixed := bucket.scalar()
	switch {
	case !isPin && err == nil && !holdsValue(l):
		return "Only an ssm:// or secretsmanager:// source has one. Use .sha256, or set url to one of those."
	case isPin && holdsValue(l):
		return "A parameter or a secret has no pinned copy. Use .value."
	case isPin && isPrefix(l):
		return "A prefix has no pinned copy. Use .sha256, or set url to one object."
	case isPin && (bucket.isNull() || isFixed && pattern == ""):
		return fmt.Sprintf("Its pinned copy needs a bucket. Set artifact_bucket in the source, at %s, or in defaults.", origin(in.block.at))
	}
	return ""
}

// possiblePins is for .bucket or .key of a source that an output chooses: it may be any of those in from.
func possiblePins(from, key *term) *uses {
	name, _ := key.scalar()
	if from.late == nil || !slices.Contains(pinFields, name) {
		return nil
	}
	var pins []*uses
	for _, ref := range from.uses.references() {
		if ref.path == "size" { // as a source used whole has, and jsondecode(source.x.value) has not
			pins = append(pins, ref.to.use(name))
		}
	}
	return union(pins...)
}
