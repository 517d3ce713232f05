package awsclient

import "sync"

// callers remembers what AWS has said of who this process is.
type callers struct {
	mu   sync.Mutex
	arns map[string]string // by profile
	// profiles holds those that have a session in each scope, by themselves or through a role.
	profiles map[scope]map[string]bool
}

func (c *callers) is(profile, arn string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.arns == nil {
		c.arns = map[string]string{}
	}
	c.arns[profile] = arn
}

func (c *callers) acts(profile string, in scope) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.profiles == nil {
		c.profiles = map[scope]map[string]bool{}
	}
	if c.profiles[in] == nil {
		c.profiles[in] = map[string]bool{}
	}
	c.profiles[in][profile] = true
}

// Caller returns the ARN of whoever acts in an account and region, before any role that restack
// assumes. It makes no call, and returns nothing if AWS has not said, or has named several.
func (p *Pool) Caller(account, region string) (arn string) {
	c := &p.callers
	c.mu.Lock()
	defer c.mu.Unlock()
	for profile := range c.profiles[scope{account, region}] {
		next := c.arns[profile]
		if next == "" || arn != "" && next != arn {
			return ""
		}
		arn = next
	}
	return arn
}
