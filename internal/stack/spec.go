// Package stack is the kind of resource that is one CloudFormation stack.
// Observation starts in observe.go, and operations in run.go.
package stack

import (
	"time"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/bundle"
	"github.com/restack/restack/reconcile"
)

// KindName is the kind in a stack's record key.
const KindName = "stack"

// Spec is the desired state of a stack.
type Spec struct {
	Name string
	// Origin is where the stack is declared, as file:line, or empty.
	Origin  string
	Session *awsclient.Session
	Content bundle.Spec

	Parameters map[string]reconcile.Text
	// Keep lists parameters whose deployed value is kept even if it is the default.
	Keep         []string
	Capabilities []string
	Tags         map[string]reconcile.Text
	// Triggers holds each value as text, or as canonical JSON if it is not a string.
	Triggers         map[string]reconcile.Text
	RoleARN          reconcile.Text
	NotificationARNs []reconcile.Text
	// Partial says that something is known only after apply, whether or not it has a Text.
	Partial bool

	// Protection is nil if termination protection is left as it is.
	Protection *bool
	// Policy is the stack policy as JSON, or empty.
	Policy          reconcile.Text
	Alarms          []reconcile.Text
	DisableRollback bool
	Timeouts        Timeouts

	// Secrets holds every secret text that went into the spec.
	Secrets []string
}

// Timeouts bound the waiting, not the operation. Zero is no limit.
type Timeouts struct {
	Create time.Duration `json:"create,omitempty"`
	Update time.Duration `json:"update,omitempty"`
	Delete time.Duration `json:"delete,omitempty"`
}
