package awsclient

// Optional returns nil for "", so that the SDK leaves the field out.
func Optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
