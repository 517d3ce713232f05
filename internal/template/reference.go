package template

// Value is a string that may be known only later. Lists are joined by commas.
type Value struct {
	Text    string `json:"text,omitempty"`
	Unknown string `json:"unknown,omitempty"` // why it is not known, else ""
}

// Context is what a template is evaluated with. An empty string is unknown.
type Context struct {
	// A parameter that is absent has its default, or is unknown if it has none.
	Parameters map[string]Value `json:"parameters,omitempty"`
	Region     string           `json:"region,omitempty"`
	Account    string           `json:"account,omitempty"`
	Partition  string           `json:"partition,omitempty"`
	URLSuffix  string           `json:"url_suffix,omitempty"`
	StackName  string           `json:"stack_name,omitempty"`
	// SSM holds the values of SSM parameters by name. An absent one is unknown.
	SSM map[string]Value `json:"ssm,omitempty"`
	// HideNoEcho lets NoEcho parameters decide conditions, and reach nothing else.
	HideNoEcho bool `json:"hide_no_echo,omitempty"`
}

// The kinds of Reference.
const (
	KindNested  = "nested"
	KindInclude = "include"
	KindCode    = "code"
	KindSSM     = "ssm"
	KindSecret  = "secretsmanager" // ssm-secure too
)

// Reference is something that a template pulls in.
type Reference struct {
	// ID is the path to the value, with logical ids expanded, Globals under the
	// resource that uses them, and #2, #3… after a repeat. It enters digests, so
	// it must never change.
	ID        string `json:"id"`
	LogicalID string `json:"logical_id,omitempty"`
	Kind      string `json:"kind"`
	// Active is nil if the conditions cannot be decided.
	Active *bool `json:"active"`
	// Location is a URL, s3://bucket/key[?versionId=V] with nothing escaped, a
	// path as written, or the name of a parameter or secret. If empty, see Reason.
	Location string `json:"location,omitempty"`
	Reason   string `json:"reason,omitempty"`
	// Parameters are what a nested template is passed.
	Parameters map[string]Value `json:"parameters,omitempty"`
	// OpenParameters says why others may be passed too, so no default is certain.
	OpenParameters string `json:"open_parameters,omitempty"`
	// Zip is set if a local file that is no zip or jar must be zipped.
	Zip bool `json:"zip,omitempty"`
	// AtRuntime is set if the service reads the object each time it is needed.
	AtRuntime bool `json:"at_runtime,omitempty"`
	// Versioned is set if the property can name a version.
	Versioned bool `json:"versioned,omitempty"`
	// Dynamic is set for {{resolve:…}}, as opposed to a typed parameter.
	Dynamic bool `json:"dynamic,omitempty"`
	// Resolved is set if the location comes from a {{resolve:…}}, and so can move while its text stands.
	Resolved bool `json:"resolved,omitempty"`
	// Shared is the same for the references that one text stands for, and empty for any other.
	Shared string `json:"shared,omitempty"`
	// Fixed says why [Template.Pin] cannot rewrite the reference.
	Fixed string `json:"fixed,omitempty"`
}

// Edge says that one resource uses another.
type Edge struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Scan is what a template pulls in and shares under one Context.
type Scan struct {
	// References include those that a condition turns off.
	References []Reference `json:"references,omitempty"`
	// Exports and Imports are the known names that may be active, sorted.
	Exports []string `json:"exports,omitempty"`
	Imports []string `json:"imports,omitempty"`
	// NeedsSSM lists what Context.SSM lacks for a location, its activity or a
	// value passed to a child. Supplying them may bring more to light.
	NeedsSSM []string `json:"needs_ssm,omitempty"`
}

// Pin is where the content of a reference is fixed.
type Pin struct {
	Bucket, Key string
	Version     string // all that a dynamic SSM reference needs
	URL         string // the https form, with any versionId
}
