// Package stackset is the kind of resource that is a CloudFormation stack set
// with its instances. Observation starts in observe.go, and operations in run.go.
package stackset

import (
	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/bundle"
	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/reconcile"
)

// KindName is the kind in a stack set's record key.
const KindName = "stack_set"

// Spec is the desired state of a stack set.
type Spec struct {
	resource.Templated
	AdminRole, ExecutionRole reconcile.Text
	// RoleTemplate makes ExecutionRole in the accounts of a service-managed set.
	RoleTemplate reconcile.Text

	// Targets has Units if ServiceManaged is set, and otherwise Accounts.
	Targets        cfn.Targets
	ServiceManaged bool
	// TargetsUnknown says that some target is known only after apply.
	TargetsUnknown bool
	// AutoDeployment is nil if it is left as it is. A new set has it on.
	AutoDeployment *bool
	// CallAs is DELEGATED_ADMIN or empty.
	CallAs          string
	Preferences     cfn.Preferences
	CancelOnTimeout bool
}

// Kind observes and runs stack sets for one pass.
type Kind struct {
	Pool    *awsclient.Pool
	Bundles *bundle.Loader
}

// Bind returns the spec as the engine sees it.
func (k *Kind) Bind(spec Spec) reconcile.Spec { return bound{k, spec} }

type bound struct {
	kind *Kind
	spec Spec
}
