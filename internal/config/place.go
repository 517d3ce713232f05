package config

import "strings"

// Place is where an instance lives, as far as the config tells. What it does not tell is empty.
type Place struct{ Account, Region string }

// Places returns each instance's place, in the order of Nodes.
func (c *Config) Places() []Place {
	places := make([]Place, len(c.instances))
	for i, in := range c.instances {
		places[i].Region = in.identity.Region
		if owner := in.identity.owner(); !strings.HasPrefix(owner, "profile ") {
			places[i].Account = owner
		}
	}
	return places
}
