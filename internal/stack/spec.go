// Package stack is the kind of resource that is one CloudFormation stack.
// Observation starts in observe.go, and operations in run.go.
package stack

import (
	"slices"
	"strings"

	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/reconcile"
)

// KindName is the kind in a stack's record key.
const KindName = "stack"

// Spec is the desired state of a stack.
type Spec struct {
	resource.Templated
	RoleARN          reconcile.Text
	NotificationARNs []reconcile.Text

	// Protection is nil if termination protection is left as it is.
	Protection *bool
	// Policy is the stack policy as JSON, or empty.
	Policy          reconcile.Text
	Alarms          []reconcile.Text
	DisableRollback bool
	CancelOnTimeout bool
}

func plainList(values []reconcile.Text) []string {
	texts := []string{}
	for _, v := range values {
		texts = append(texts, v.Value)
	}
	slices.Sort(texts)
	return texts
}

func joined(values []reconcile.Text) reconcile.Text {
	all := reconcile.Text{Value: strings.Join(plainList(values), ",")}
	for _, v := range values {
		all.Secret, all.Unknown = all.Secret || v.Secret, all.Unknown || v.Unknown
	}
	return all
}
