package trigger_test

import (
	"strings"
	"testing"

	"github.com/restack/restack/trigger"
)

func parse(t *testing.T, raw string) trigger.Location {
	t.Helper()
	loc, err := trigger.Parse(raw, "/project")
	if err != nil {
		t.Fatal(err)
	}
	return loc
}

func TestParse(t *testing.T) {
	for _, tc := range []struct{ raw, want, region string }{
		{"s3://b/a+b %41#?", "s3://b/a+b %41#?", ""},
		{"s3://b/k?versionId=v+1", "s3://b/k?versionId=v+1", ""},
		{"https://b.s3.amazonaws.com/a+b%2Bc d?versionId=v%2B1&x=y", "s3://b/a b+c d?versionId=v+1", ""},
		{"https://my.s3.b.s3.eu-west-1.amazonaws.com/k", "s3://my.s3.b/k", "eu-west-1"},
		{"http://s3-us-gov-west-1.amazonaws.com/b/x//k", "s3://b/x//k", "us-gov-west-1"},
		{"https://B.s3-fips.dualstack.us-east-2.amazonaws.com:443/k", "s3://b/k", "us-east-2"},
		{"https://b.s3-accelerate.dualstack.amazonaws.com/k", "s3://b/k", ""},
		{"https://s3.cn-north-1.amazonaws.com.cn/b/k", "s3://b/k", "cn-north-1"},
		{"https://s3-external-1.amazonaws.com/b/k", "s3://b/k", "us-east-1"},
		{"https://b.s3.amazonaws.com/k?X-Amz-Signature=secret", "https://b.s3.amazonaws.com/k", ""},
		{"http://b.s3-website-us-east-1.amazonaws.com/k", "http://b.s3-website-us-east-1.amazonaws.com/k", ""},
		{"https://b.s3.amazonaws.com.example.com/k", "https://b.s3.amazonaws.com.example.com/k", ""},
		{"https://me:secret@example.com/k?secret", "https://example.com/k", ""},
		{"http://[::1]:8080/k", "http://[::1]:8080/k", ""},
		{"a/../app.yaml", "/project/app.yaml", ""},
		{"file://app.yaml", "/project/app.yaml", ""},
		{"file:///a%20b", "/a b", ""},
	} {
		if loc := parse(t, tc.raw); loc.String() != tc.want || loc.Region != tc.region {
			t.Errorf("%s: got %s in %q", tc.raw, loc, loc.Region)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, raw := range []string{
		"", "s3://", "s3://me:secret@b/k", "ftp://me:secret@h/k", "http://example.com/k?secret",
		"https://h/%zz?secret", "https://me:secret/x@h", "https://s3.amazonaws.com/", "https:///k",
	} {
		if _, err := trigger.Parse(raw, ""); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", raw, err)
		}
	}
}

func TestCovers(t *testing.T) {
	for _, tc := range []struct {
		l, other string
		want     bool
	}{
		{"s3://b/k", "https://b.s3.eu-west-1.amazonaws.com/k?versionId=1", true},
		{"s3://b/k", "https://b.s3.amazonaws.com/k?X-Amz-Signature=1", true},
		{"s3://b", "s3://b/k", true},
		{"s3://b", "s3://bb/k", false},
		{"s3://b/dir", "s3://b/dir/k", true},
		{"s3://b/k", "s3://b/k2", false},
		{"https://example.com/k?a", "https://EXAMPLE.com:443/k?b", true},
		{".", "a/app.yaml", true},
		{"a/app.yaml", "a", false},
	} {
		if got := parse(t, tc.l).Covers(parse(t, tc.other)); got != tc.want {
			t.Errorf("%s covers %s: %v", tc.l, tc.other, got)
		}
	}
}
