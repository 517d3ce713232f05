package config

import (
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/trigger"
)

func readFirst(t *testing.T, c *Config, fake *awsfake.Server) reconcile.Reading {
	t.Helper()
	env := NewEnv(awsclient.NewPool(awsclient.Options{Base: new(fake.Config())}), trigger.Options{})
	reading, err := c.Nodes(env)[0].Read(t.Context(), nil, false)
	if err != nil {
		t.Fatal(err)
	}
	return reading
}

func TestMissingSourceField(t *testing.T) {
	for _, tc := range []struct{ url, field, want string }{
		{"app.zip", "key", "Set artifact_bucket"},
		{"app.zip", "value", "Only an ssm://"},
		{"s3://b/site/", "bucket", "A prefix has no pinned copy"},
		{"ssm://name", "key", "Use .value"},
		{"ssm://name", "valeu", `"value"`},
	} {
		workIn(t, defaultPath, `source "s" { url = "`+tc.url+`" }`+"\n"+stackBlock("a", "triggers = source.s."+tc.field))
		_, err := Load(Options{})
		wantError(t, err, "restack.hcl:4", tc.want)
	}
}

const pinnable = `defaults { artifact_bucket = "pins" }
source "s" {
  count = 1
  url   = "app"
}
`

func TestOnlyAUseOfBucketOrKeyPins(t *testing.T) {
	for line, want := range map[string]bool{
		`triggers = source.s[0].key`:                    true,
		`triggers = source.s[*].bucket`:                 true,
		`triggers = source.s[stack.b.outputs.N].key`:    true,
		`triggers = source.s[0]`:                        false,
		`triggers = true ? "x" : source.s[0].key`:       false,
		`depends_on = [source.s]`:                       false,
		`triggers = source.s[stack.b.outputs.N].sha256`: false,
	} {
		c := load(t, pinnable+stackBlock("b")+stackBlock("a", line), "app/index.js", "1")
		reading := readFirst(t, c, awsfake.New(awsfake.Options{}))
		if got := reading.Stage != nil; got != want {
			t.Errorf("%s: pinned is %v", line, got)
		}
		if spec := mustResolve(t, last(c), reconcile.Upstream{"source.s[0]": reading.Offer, "stack.b": outputs("N", "0")}); spec.Partial {
			t.Errorf("%s is unknown", line)
		}
	}
}

func TestStage(t *testing.T) {
	fake := awsfake.New(awsfake.Options{})
	fake.CreateBucket("pins", awsfake.Bucket{})
	c := load(t, pinnable+stackBlock("a", "triggers = source.s[0].key"), "app/index.js", "1")
	reading := readFirst(t, c, fake)
	write(t, "app/index.js", "2")
	if err := reading.Stage(t.Context()); !errors.Is(err, reconcile.ErrLookAgain) || len(fake.Keys("pins")) != 0 {
		t.Fatalf("staged what has moved: %v", err)
	}
	reading = readFirst(t, c, fake)
	if err := reading.Stage(t.Context()); err != nil || !slices.Equal(fake.Keys("pins"), []string{reading.Values.Fields["key"].Text()}) {
		t.Fatalf("%v, %q", err, fake.Keys("pins"))
	}
	fake.ResetCalls()
	if err := reading.Stage(t.Context()); err != nil || len(fake.Calls()) != 0 {
		t.Errorf("staged twice: %v, %v", err, fake.Calls())
	}
}

func TestSecretSource(t *testing.T) {
	fake := awsfake.New(awsfake.Options{})
	fake.PutParameter("/plain", "text", false)
	fake.PutParameter("/secure", "text", true)
	fake.PutSecret("db", "text")
	for url, want := range map[string]bool{"ssm:///plain": false, "ssm:///secure": true, "secretsmanager://db": true} {
		c := load(t, `source "s" { url = "`+url+`" }`+"\n"+stackBlock("a", "parameters = { V = source.s.value, H = source.s.sha256, N = source.s.version }"))
		reading := readFirst(t, c, fake)
		p := mustResolve(t, last(c), reconcile.Upstream{"source.s": reading.Offer}).Parameters
		if p["V"] != (reconcile.Text{Value: "text", Secret: want}) || p["H"].Secret != want || p["N"].Value == "" || (reading.Contents[0].SHA256 == "") != want {
			t.Errorf("%s: %v, %v", url, p, reading.Contents)
		}
	}
}

func TestFollow(t *testing.T) {
	for line, want := range map[string][]string{``: nil, `follow = []`: {}, `follow = ["ssm", "code"]`: {"code", "ssm"}} {
		if diff := cmp.Diff(want, load(t, stackBlock("a", line)).Stacks()[0].Content.Follow); diff != "" {
			t.Error(line, diff)
		}
	}
	workIn(t, defaultPath, stackBlock("a", `follow = ["nestd"]`))
	_, err := Load(Options{})
	wantError(t, err, "restack.hcl:3", "nested")
}
