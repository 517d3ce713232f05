package cfn

import (
	"context"
	"slices"
	"time"
)

// Deployment is what a stack's events say of how it came to run what it does.
type Deployment struct {
	// Token is that of the last operation that succeeded.
	Token string
	// Began is the start of the last one that could have deployed new content: not one that
	// was rolled back, nor an import into a stack that existed. It is zero if no event says.
	Began time.Time
}

// LastDeployment searches a stack's events.
func (c Client) LastDeployment(ctx context.Context, id string) (d Deployment, err error) {
	var succeeded bool
	var start string
	read := 0
	err = c.back(ctx, id, func(e Event) bool {
		switch {
		case !e.OfStack:
		case e.Status == start:
			d.Began = e.Time
			return false
		case slices.Contains([]string{"CREATE_COMPLETE", "UPDATE_COMPLETE", "IMPORT_COMPLETE"}, e.Status):
			if !succeeded {
				succeeded, d.Token = true, e.Token
			}
			if e.Status != "IMPORT_COMPLETE" {
				start = e.Status[:len(e.Status)-len("COMPLETE")] + "IN_PROGRESS"
			}
		}
		read++
		return read < searchLimit
	})
	return d, err
}
