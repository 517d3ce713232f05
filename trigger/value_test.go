package trigger_test

import (
	"context"
	"errors"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/trigger"
)

func sourceIn(t *testing.T, scope awsfake.Scope, raw string) trigger.Source {
	t.Helper()
	loc, err := trigger.Parse(raw, "")
	if err != nil {
		t.Fatal(err)
	}
	return trigger.Source{Location: loc, Archive: true, AWS: func(context.Context) (aws.Config, error) { return scope.Config(), nil }}
}

func TestValueIsPerIdentityAndRegion(t *testing.T) {
	fake, r := awsfake.New(awsfake.Options{}), trigger.NewReader(trigger.Options{})
	expect := func(src trigger.Source, want string) {
		t.Helper()
		if v, err := r.Value(t.Context(), src); err != nil || v.Text != want || !v.Secret {
			t.Errorf("got %v, %v, want %q", v, err, want)
		}
	}
	for _, at := range [][2]string{{"", ""}, {"", "eu-west-1"}, {"222222222222", ""}} {
		scope, text := fake.In(at[0], at[1]), "in "+at[0]+at[1]
		src := sourceIn(t, scope, "ssm:///a/b")
		src.Identity = at[0]
		scope.PutParameter("/a/b", text, true)
		expect(src, text)
		scope.PutParameter("/a/b", "new", true)
		expect(src, text)
		src.Fresh = true
		expect(src, "new")
		if _, err := r.Read(t.Context(), src); err == nil {
			t.Error("read a parameter as content")
		}
	}
	for _, raw := range []string{"ssm://missing", "secretsmanager://missing"} {
		if _, err := r.Value(t.Context(), sourceIn(t, fake.Scope, raw)); !errors.Is(err, trigger.ErrNotFound) {
			t.Errorf("%s: %v", raw, err)
		}
	}
}

func TestPrefix(t *testing.T) {
	fake, r := awsfake.New(awsfake.Options{}), trigger.NewReader(trigger.Options{})
	hash := func(raw string) string {
		t.Helper()
		src := sourceIn(t, fake.Scope, raw)
		src.Fresh = true
		content, err := r.Read(t.Context(), src)
		if err != nil {
			t.Fatal(err)
		}
		return content.SHA256
	}
	for _, key := range []string{"one/a", "one/b/c", "two/a", "two/b/c", "renamed/a", "renamed/b/d"} {
		fake.PutObject("site", key, []byte("1"))
	}
	fake.PutObject("site", "two/b/", nil)
	first := hash("s3://site/one/")
	if hash("s3://site/two/") != first || hash("s3://site/renamed/") == first {
		t.Error("the hash does not follow the relative keys")
	}
	fake.ResetCalls()
	if hash("s3://site/one/") != first || len(fake.Calls()) != 1 {
		t.Errorf("more than a listing: %v", fake.Calls())
	}
	if fake.PutObject("site", "one/a", []byte("2")); hash("s3://site/one/") == first {
		t.Error("missed a change")
	}
	if _, err := r.Read(t.Context(), sourceIn(t, fake.Scope, "s3://site/none/")); !errors.Is(err, trigger.ErrNotFound) {
		t.Errorf("an empty prefix: %v", err)
	}
}
