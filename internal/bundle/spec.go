// Package bundle is a template with all that it pulls in: it finds the
// content, pins it, and stages it where CloudFormation can read it.
package bundle

import "github.com/restack/restack/trigger"

// Spec says where a template is, and where copies of content may go.
type Spec struct {
	// Template is the zero Location while it is known only after apply.
	Template trigger.Location
	// Headers go with requests for a template over HTTP.
	Headers map[string]string
	// ArtifactBucket may be empty. It may hold {account} and {region}.
	ArtifactBucket string
	// Follow lists the kinds of reference to follow. Nil means the default, and empty none.
	Follow []string
	// Ignore lists globs of locations to leave alone.
	Ignore []string
	// Exclude and IgnoreFrom say what zips leave out, as in [trigger.Source].
	Exclude    []string
	IgnoreFrom string
}
