package store

// Owner is the config that a record belongs to. It is told by where it is kept, so that edits do not change it.
type Owner struct {
	// Name is that of its file, or "*.hcl" for a directory.
	Name string `json:"name"`
	// Dir holds it. With a local state, Dir starts at the state's directory and Host is empty.
	Dir  string `json:"dir"`
	Host string `json:"host,omitempty"`
	// InRepo is Dir from the top of its git work tree, if it is in one.
	InRepo string `json:"in_repo,omitempty"`
}

// Aim says what of a record's key came from the command's flags and environment. The rest came from the config.
type Aim struct {
	Account bool `json:"account,omitempty"`
	Region  bool `json:"region,omitempty"`
	// Checked says that the config named the account, although the command chose the credentials.
	Checked bool `json:"checked,omitempty"`
	// Profile is the config's, which may have supplied the region.
	Profile string `json:"profile,omitempty"`
	// Variables are those that the key was made from, by name.
	Variables []Variable `json:"variables,omitempty"`
}

// Variable stands for the value of one of a config's variables.
type Variable struct {
	Name string `json:"name"`
	Hash string `json:"hash"`
	// Given is false for a default.
	Given bool `json:"given,omitempty"`
	// Listed says that it chooses the place only through for_each.
	Listed bool `json:"listed,omitempty"`
}
