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
}
