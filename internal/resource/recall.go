package resource

import (
	"fmt"
	"strings"

	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/store"
	"github.com/restack/restack/trigger"
)

// Gone is the error for going back, with no config, in a resource that has been deleted.
func Gone(rec *store.Record) error {
	return fmt.Errorf("%s no longer exists, and the record alone is not enough to make it again\nRun this with its config at hand", rec.Key.Name)
}

// BucketOfCopies returns the artifact bucket that restack has pinned a deployed template's content to, or "".
func BucketOfCopies(body []byte) string {
	t := ParseDeployed(body)
	if t == nil {
		return ""
	}
	scan, _ := t.Scan(template.Context{}) // what cannot be scanned names no bucket
	for _, ref := range scan.References {
		if loc, err := trigger.Parse(ref.Location, "/"); err == nil && loc.Scheme == trigger.S3 && strings.HasPrefix(loc.Key, "restack/sha256/") {
			return loc.Bucket
		}
	}
	return ""
}
