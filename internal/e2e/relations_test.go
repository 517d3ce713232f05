//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

const layersConfig = `
stack "layer" {
  count    = 2
  name     = "%[1]s-${count.index}"
  template = "s3://%[3]s/layer-${count.index}.yaml"
}
stack "fn" {
  count      = 2
  name       = "%[2]s-${count.index}"
  template   = "fn.yaml"
  parameters = { Layer = stack.layer[count.index].outputs.Version }
}
`

func TestAChangeReachesOnlyItsDependants(t *testing.T) {
	w := newWorld(t)
	layer, fn := w.name("layer"), w.name("fn")
	publish := func(index int, version string) {
		template := queueTemplate(fmt.Sprint(layer, "-", index), 0) + "Outputs:\n  Version:\n    Value: " + version + "\n"
		w.upload(fmt.Sprintf("layer-%d.yaml", index), template)
	}
	publish(0, "zero")
	publish(1, "one")
	w.write("fn.yaml", queueTemplate("!Ref AWS::StackName", 0)+"Parameters:\n  Layer:\n    Type: String\n")
	w.write("restack.hcl", fmt.Sprintf(layersConfig, layer, fn, w.bucket))
	w.wantWrites(w.run("apply"), slices.Repeat([]string{"CreateStack"}, 4)...)

	publish(1, "two")
	writes := w.wantWrites(w.run("apply"), "UpdateStack", "UpdateStack")
	if writes[0].Stack != layer+"-1" || writes[1].Stack != fn+"-1" {
		t.Errorf("updated %s and then %s, want %s-1 and then %s-1", writes[0].Stack, writes[1].Stack, layer, fn)
	}
	for name, want := range map[string]string{fn + "-0": "zero", fn + "-1": "two"} {
		if got := aws.ToString(w.stack(name).Parameters[0].ParameterValue); got != want {
			t.Errorf("%s has layer %q, want %q", name, got, want)
		}
	}
	w.wantWrites(w.run("apply"))
}

const accountsConfig = `
stack "vendor" {
  for_each    = { for p in setproduct(["111111111111", "222222222222"], ["us-east-1", "eu-west-1"]) : join("/", p) => p }
  name        = %q
  template    = %q
  account     = each.value[0]
  region      = each.value[1]
  assume_role = { role_arn = "arn:aws:iam::${each.value[0]}:role/deploy", external_id = "id-${each.value[0]}" }
}
`

func TestOneDownloadFromAWebServer(t *testing.T) {
	w := newWorld(t)
	var body atomic.Pointer[string]
	var downloads atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		text := *body.Load()
		etag := `"` + sum(text) + `"`
		if r.Method == http.MethodGet && r.Header.Get("If-None-Match") != etag {
			downloads.Add(1)
		}
		rw.Header().Set("ETag", etag)
		http.ServeContent(rw, r, "", time.Time{}, strings.NewReader(text))
	}))
	t.Cleanup(server.Close)
	followEverywhere(w, func(text string) string { body.Store(&text); return server.URL + "/latest.yaml" }, &downloads)
}

func TestOneDownloadFromS3(t *testing.T) {
	w := newWorld(t)
	// The recorded calls do not tell a download from a GET that is answered 304.
	var downloads atomic.Int64
	recorded := httptest.NewServer(&w.proxy)
	t.Cleanup(recorded.Close)
	target, err := url.Parse(recorded.URL)
	w.check(err)
	counter := httputil.NewSingleHostReverseProxy(target)
	counter.ModifyResponse = func(r *http.Response) error {
		if r.Request.Method == http.MethodGet && strings.HasSuffix(r.Request.URL.Path, "/latest.yaml") && r.StatusCode != http.StatusNotModified {
			downloads.Add(1)
		}
		return nil
	}
	server := httptest.NewServer(counter)
	t.Cleanup(server.Close)
	w.env = append(w.env, "AWS_ENDPOINT_URL="+server.URL)
	followEverywhere(w, func(text string) string { return w.upload("latest.yaml", text) }, &downloads)
}

// followEverywhere publishes a template and then another, for two accounts and two regions.
func followEverywhere(w *world, publish func(string) (location string), downloads *atomic.Int64) {
	name, first := w.name("vendor"), queueTemplate(w.name("queue"), 0)
	for _, step := range []struct{ template, action string }{{first, "CreateStack"}, {revised(first), "UpdateStack"}} {
		w.write("restack.hcl", fmt.Sprintf(accountsConfig, name, publish(step.template)))
		got := w.run("apply")
		w.wantWrites(got, slices.Repeat([]string{step.action}, 4)...)
		if n := downloads.Swap(0); n != 1 {
			w.t.Errorf("%s: %d downloads, want 1", step.action, n)
		}
		var ids []string
		for _, c := range got.calls.only("AssumeRole") {
			ids = append(ids, c.Form.Get("ExternalId"))
		}
		if slices.Sort(ids); !slices.Equal(ids, []string{"id-111111111111", "id-222222222222"}) {
			w.t.Errorf("assumed roles with external ids %q, want each account's once", ids)
		}
		for _, account := range []string{"111111111111", "222222222222"} {
			w.in(account, "us-east-1").wantTemplate(name, step.template)
			w.in(account, "eu-west-1").wantTemplate(name, step.template)
		}
	}
	w.wantWrites(w.run("apply"))
}

// in returns a view of the stacks of another account and region.
func (w *world) in(account, region string) *world {
	cfg := w.aws.Copy()
	cfg.Region = region
	cfg.Credentials = stscreds.NewAssumeRoleProvider(sts.NewFromConfig(w.aws), "arn:aws:iam::"+account+":role/look")
	return &world{t: w.t, cfn: cloudformation.NewFromConfig(cfg)}
}
