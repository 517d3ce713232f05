package trigger_test

import (
	"strings"
	"testing"

	"github.com/restack/restack/trigger"
)

func FuzzParseLocation(f *testing.F) {
	for _, seed := range []string{
		"s3://b/k?versionId=1", "https://b.s3.eu-west-1.amazonaws.com/a+b%2B", "https://s3-us-west-2.amazonaws.com/b/k",
		"https://user:pass@example.com/x?token=t", "http://127.0.0.1/x", "file:///a", "../a.yaml", "ssm:///a/b", "secretsmanager://db",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		loc, err := trigger.Parse(raw, "/config")
		if err != nil {
			return
		}
		if shown := loc.String(); loc.Scheme == trigger.HTTP && strings.Contains(shown, "?") {
			t.Fatalf("%q shows its query: %s", raw, shown)
		}
		if loc.Scheme == trigger.S3 && !loc.Covers(loc) {
			t.Fatalf("%q does not cover itself", raw)
		}
	})
}
