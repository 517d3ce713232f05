package store

// Revision is one state of everything that a resource is made from.
type Revision struct {
	Digest   string    `json:"digest"`
	Inputs   []Input   `json:"inputs,omitempty"`
	Contents []Content `json:"contents,omitempty"`
	// Sources describes the content that it uses through other nodes. It is no part of the digest.
	Sources []Content `json:"sources,omitempty"`
	// Provides and Needs name what resources share behind the config's back, such as exports.
	Provides []string `json:"provides,omitempty"`
	Needs    []string `json:"needs,omitempty"`
	// Kept holds the values that others chose, which are no part of the digest.
	Kept map[string]string `json:"kept,omitempty"`
	// Unmanaged holds the tags and settings that others chose, named as inputs are, for a rollback to give back.
	Unmanaged map[string]string `json:"unmanaged,omitempty"`
	// Adopted marks revision zero: what the resource ran before restack first wrote to it.
	Adopted bool `json:"adopted,omitempty"`
	// Undone marks one of a record's Revisions that a rollback has left.
	Undone bool `json:"undone,omitempty"`
}

// Input is one named part of a revision. Only Name and Value enter the digest.
type Input struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Label is shown in place of Name: the location, for content.
	Label string `json:"label,omitempty"`
	// Secret says that Value is a keyed hash.
	Secret bool `json:"secret,omitempty"`
}

// Content describes a file or an object that a resource uses.
type Content struct {
	// Name is that of the Input which holds its hash.
	Name string `json:"name,omitempty"`
	// Depth is the place in the tree of contents, which is listed parents first.
	Depth    int    `json:"depth,omitempty"`
	Kind     string `json:"kind"`
	Location string `json:"location,omitempty"`
	ETag     string `json:"etag,omitempty"`
	SHA256   string `json:"sha256,omitempty"`
	Tracked  bool   `json:"tracked,omitempty"`
	Pinned   bool   `json:"pinned,omitempty"`
	// Version, Region and Size let it be found again after it has been overwritten.
	Version string `json:"version,omitempty"`
	Region  string `json:"region,omitempty"`
	Size    int64  `json:"size,omitempty"`
	// InPlace says that the resource already ran these bytes from Location, with no pin.
	InPlace bool `json:"in_place,omitempty"`
	// Lost says that the bytes which the resource ran had been overwritten or deleted before it was adopted.
	Lost bool `json:"lost,omitempty"`
	// Reason says why it is not tracked, or not pinned.
	Reason string `json:"reason,omitempty"`
}

// Reason names something that moved. From is empty for what is new, To for what has gone.
type Reason struct {
	Input string `json:"input"`
	From  string `json:"from"`
	To    string `json:"to"`
}
