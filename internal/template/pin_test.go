package template_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/restack/restack/internal/template"
)

func TestPin(t *testing.T) {
	copied, versioned := template.Pin{Bucket: "c", Key: "h"}, template.Pin{Bucket: "b", Key: "prod", Version: "v2"}
	for _, c := range []struct {
		resource, from, to string
		pin                template.Pin
	}{
		{function + "{Code: %s}}", "{S3Bucket: b, S3Key: k, S3ObjectVersion: v}", "{S3Bucket: c, S3Key: h}", copied},
		{function + "{Code: %s}}", "{S3Bucket: b, S3Key: !Ref Env}", "{S3Bucket: b, S3Key: !Ref Env, S3ObjectVersion: v2}", versioned},
		{function + "{Code: %s}}", "./src", "{S3Bucket: c, S3Key: h}", copied},
		{samFunction + "{CodeUri: %s}}", "./src", "'s3://c/h'", copied},
		{samFunction + "{CodeUri: %s}}", "'s3://b/prod'", "{Bucket: b, Key: prod, Version: v2}", versioned},
		{"{Type: AWS::ApiGateway::RestApi, Properties: {BodyS3Location: %s}}", "{Bucket: b, Key: k, ETag: e}", "{Bucket: c, Key: h}", copied},
		{"{P: %s }", "!Sub '{{resolve:ssm:/${Env}}}'", "!Sub '{{resolve:ssm:/${Env}:7}}'", template.Pin{Version: "7"}},
	} {
		head := preamble + "Resources:\n  A: "
		parsed := parse(t, head+fmt.Sprintf(c.resource, c.from))
		got, err := parsed.Pin(testContext, map[string]template.Pin{scan(t, parsed, testContext).References[0].ID: c.pin})
		if err != nil || template.Fingerprint(got) != template.Fingerprint([]byte(head+fmt.Sprintf(c.resource, c.to))) {
			t.Errorf("%s: got %s, %v; want %s", c.from, strings.TrimPrefix(string(got), head), err, c.to)
		}
	}
}

func TestPinErrors(t *testing.T) {
	parsed := parse(t, "Resources:\n  A: "+function+"{Code: !Ref X, P: '{{resolve:ssm-secure:/a}}'}}")
	for id, want := range map[string]string{"Code": "only at deployment", "P": "secret", "Q": "no such reference"} {
		_, err := parsed.Pin(testContext, map[string]template.Pin{"Resources/A/Properties/" + id: {Bucket: "b", Key: "k", Version: "1"}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", id, err, want)
		}
	}
}

func TestInclude(t *testing.T) {
	parent := parse(t, preamble+"Resources:\n  A: "+function+"{Code: a}}\n  Fn::Transform: {Name: AWS::Include, Parameters: {Location: f}}")
	fragment, err := parent.Include(testContext, "Resources/Fn::Transform", []byte("R: {Type: AWS::IAM::Role}\nB: "+function+"{Code: !Ref Env}} # kept\n"))
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(listing(scan(t, fragment, testContext)), fragment.Summary().Capabilities); got != "B/Code code prod[CAPABILITY_IAM]" {
		t.Errorf("got %s", got)
	}
	body, err := fragment.Pin(testContext, map[string]template.Pin{"Resources/B/Properties/Code": {Bucket: "b", Key: "k"}})
	if err != nil || tree(t, string(body)).Get("B", "Properties", "Code", "S3Key") == nil || !strings.HasSuffix(string(body), "# kept\n") {
		t.Errorf("got %s, %v", body, err)
	}
}

// drawPins pins some references, with one pin for each location, and returns where each should then point.
func drawPins(t *rapid.T, references []template.Reference) (map[string]template.Pin, map[string]string) {
	pins, want := map[string]template.Pin{}, map[string]string{}
	keys := map[string]string{}
	version := rapid.SampledFrom([]string{"", "012", "a.b_c"}).Draw(t, "version")
	for _, r := range references {
		if _, ok := keys[r.Location]; !ok {
			keys[r.Location] = rapid.StringMatching(`|null|[a-z0-9 :#'",é]{1,9}`).Draw(t, "key")
		}
		pin := template.Pin{Bucket: "pins", Key: keys[r.Location]}
		if want[r.ID] = r.Location; pin.Key == "" || r.Location == "" || r.Fixed != "" {
			continue
		}
		want[r.ID] = "s3://pins/" + pin.Key
		switch {
		case r.Dynamic:
			pin.Version, want[r.ID] = "3", ""
		case r.Kind == template.KindNested:
			pin.URL = "https://pins.s3.amazonaws.com/" + pin.Key
			want[r.ID] = pin.URL
		case r.Versioned && version != "":
			pin.Version, want[r.ID] = version, want[r.ID]+"?versionId="+version
		}
		pins[r.ID] = pin
	}
	return pins, want
}

// differences lists the paths at which two trees part.
func differences(a, b *template.Node, path string) []string {
	sameKey := func(x, y template.Field) bool { return x.Key == y.Key }
	if a.Kind != b.Kind || a.Text != b.Text || len(a.Items) != len(b.Items) || !slices.EqualFunc(a.Fields, b.Fields, sameKey) {
		return []string{path}
	}
	var all []string
	for i := range a.Items {
		all = append(all, differences(a.Items[i], b.Items[i], fmt.Sprint(path, i, "/"))...)
	}
	for i, f := range a.Fields {
		all = append(all, differences(f.Value, b.Fields[i].Value, path+f.Key+"/")...)
	}
	return all
}

// writtenAt reports whether path is within the value of the reference id, also in Globals or a loop.
func writtenAt(id, path string) bool {
	id, _, _ = strings.Cut(id, "#")
	_, property, _ := strings.Cut(id, "/Properties/")
	shared := strings.HasPrefix(path, "Globals/") || strings.Contains(path, "Fn::ForEach")
	return strings.HasPrefix(path, id+"/") || shared && strings.Contains(path, "/"+property+"/")
}

func checkPins(t *testing.T, bodies []string) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			t.Fatal(err)
		}
	}
	checks := flag.Lookup("rapid.checks")
	if checks.Value.String() == checks.DefValue {
		t.Cleanup(func() { _ = checks.Value.Set(checks.DefValue) })
		_ = checks.Value.Set("20") // for each body; a number cannot be refused
	}
	for _, body := range bodies {
		parsed := parse(t, body)
		references := scan(t, parsed, testContext).References
		if len(references) == 0 {
			continue
		}
		rapid.Check(t, func(rt *rapid.T) {
			pins, want := drawPins(rt, references)
			out, err := parsed.Pin(testContext, pins)
			if err != nil {
				rt.Fatal(err)
			}
			pinned, got := parse(t, string(out)), map[string]string{}
			for _, r := range scan(t, pinned, testContext).References {
				got[r.ID] = r.Location
			}
			if !maps.Equal(got, want) {
				rt.Fatalf("got %q, want %q", got, want)
			}
			ids := slices.Collect(maps.Keys(pins))
			for _, path := range differences(parsed.Root, pinned.Root, "") {
				if !slices.ContainsFunc(ids, func(id string) bool { return writtenAt(id, path) }) {
					rt.Fatalf("%s changed", path)
				}
			}
		})
	}
}

func TestPinChangesOnlyPins(t *testing.T) {
	var bodies []string
	for _, resources := range slices.Sorted(maps.Keys(scanCases)) {
		bodies = append(bodies, preamble+"Resources:\n  "+resources)
	}
	checkPins(t, bodies)
}

func TestPinCorpus(t *testing.T) {
	var bodies []string
	for _, path := range slices.Sorted(maps.Keys(corpusLabels(t))) {
		bodies = append(bodies, corpusBody(t, path))
	}
	checkPins(t, bodies)
}
