//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

func (w *world) stateBucket() string { return w.name("state") }

func (w *world) stateConfig() string {
	return fmt.Sprintf("settings {\n  state = \"s3://%s/team/prod\"\n}\n", w.stateBucket())
}

func (w *world) makeStateBucket() {
	w.t.Helper()
	_, err := w.s3.CreateBucket(w.t.Context(), &s3.CreateBucketInput{Bucket: new(w.stateBucket())})
	w.check(err)
}

func (w *world) makeKey() {
	w.t.Helper()
	w.env = append(w.env, "RESTACK_KEY="+strings.TrimSpace(w.run("state", "keygen").stdout))
}

// shareState makes a bucket and a key, and returns the config block that uses them.
func (w *world) shareState() string {
	w.t.Helper()
	w.makeStateBucket()
	w.makeKey()
	return w.stateConfig()
}

// newRunner leaves only the config, in a directory that is also HOME.
func (w *world) newRunner(config string) {
	w.t.Helper()
	w.check(os.RemoveAll(w.dir))
	w.write("restack.hcl", config)
}

// apartFromState leaves out the calls to the state's bucket.
func (w *world) apartFromState(r result) result {
	r.calls = r.calls.where(func(c call) bool { return c.Bucket != w.stateBucket() })
	return r
}

// wantFailure checks that a run failed, said all these words, and changed nothing outside the state.
func (w *world) wantFailure(r result, words ...string) {
	w.t.Helper()
	w.t.Logf("exit code %d:\n%s%s", r.code, r.stderr, r.stdout)
	if r.code != 1 {
		w.t.Errorf("exit code %d, want 1", r.code)
	}
	for _, word := range words {
		if !strings.Contains(r.stderr+r.stdout, word) {
			w.t.Errorf("the error lacks %q", word)
		}
	}
	w.wantWrites(w.apartFromState(r))
}

func TestS3StateServesARunnerWithNoDisk(t *testing.T) {
	w := newWorld(t)
	topic, queue := w.topicWithQueue()
	w.publishApp(0)
	app := "s3://" + w.bucket + "/app.yaml"
	config := w.shareState() + w.appConfig("tags = { Name = custom_resource.namer.data.Name }") + fmt.Sprintf(`
custom_resource "namer" {
  mode                = "direct"
  service_token       = %q
  artifact_bucket     = %q
  resource_properties = { Number = %d }
}
stack %q {
  template = %q
}`, topic, w.bucket, w.id, w.name("other"), w.upload("other.yaml", queueTemplate(w.name("other"), 0)))
	w.newRunner(config)
	w.answer(queue, cfn.RequestCreate, "", "apply")

	job := func() result {
		w.newRunner(config)
		r := w.run("apply", "--changed", app)
		if got := r.calls.where(func(c call) bool { return c.Key == "other.yaml" && c.Action == "GET" }); len(got) > 0 {
			t.Errorf("the unrelated template was downloaded %d times", len(got))
		}
		return r
	}
	// Exact writes also rule out a second Create, which would be a Publish.
	w.wantWrites(w.apartFromState(job()))
	w.upload("other.yaml", queueTemplate(w.name("other"), 2000))
	template := w.publishApp(1)
	update := w.wantWrites(w.apartFromState(job()), "UpdateStack")[0]
	if !strings.Contains(update.Form.Encode(), "Value="+w.name("named")) {
		t.Errorf("the update lacks the custom resource's stored data: %s", update.Form.Encode())
	}
	w.wantTemplate(w.name("app"), template)
	idle := job()
	w.wantWrites(w.apartFromState(idle))
	if got := idle.calls.writes().where(func(c call) bool { return !strings.Contains(c.Key, "/locks/") }); len(got) > 0 {
		t.Errorf("a job with nothing to do wrote to the state: %v", got)
	}
}

func TestS3StateWithoutItsBucketStopsWrites(t *testing.T) {
	w := newWorld(t)
	w.makeKey()
	w.publishApp(0)
	w.write("restack.hcl", w.stateConfig()+w.appConfig(""))
	w.wantFailure(w.try("apply"), w.stateBucket(), "Create the bucket")
}

func TestS3StateOutOfReachStopsWrites(t *testing.T) {
	for name, cut := range map[string]func(call) bool{
		"altogether":  func(call) bool { return true },
		"for leases":  func(c call) bool { return strings.Contains(c.Key, "/locks/") },
		"for records": func(c call) bool { return c.Action == "PUT" && strings.Contains(c.Key, "/live/records/") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.publishApp(0)
			w.write("restack.hcl", w.shareState()+w.appConfig(""))
			w.run("apply")
			w.publishApp(1)
			w.proxy.intercept(func(c call) bool { return c.Bucket != w.stateBucket() || !cut(c) })
			got := w.try("apply")
			if name == "for records" { // a preview, which changes no stack, comes before the record is written
				got.calls = got.calls.where(func(c call) bool { return !isPreview(c) })
			}
			w.wantFailure(got, "s3://"+w.stateBucket())
			w.proxy.intercept(func(call) bool { return true })
			w.wantWrites(w.apartFromState(w.run("apply")), "UpdateStack")
		})
	}
}

func TestS3StateWithoutAKeyShowsHowToMakeOne(t *testing.T) {
	w := newWorld(t)
	w.makeStateBucket()
	w.publishApp(0)
	w.write("restack.hcl", w.stateConfig()+w.appConfig(""))
	got := w.try("apply")
	w.wantFailure(got, "RESTACK_KEY", "restack state keygen")
	w.wantWrites(got)
}

func TestS3StateCostsAnIdlePassOneListing(t *testing.T) {
	w := newWorld(t)
	w.publishApp(0)
	w.write("restack.hcl", w.shareState()+w.appConfig(""))
	w.run("apply")
	w.start("watch", "--interval", "1s", "--settle", "0s")
	w.awaitPolls(3) // the first passes fill the caches
	before := len(w.proxy.calls())
	w.awaitPolls(5)

	var seen []string
	for _, c := range w.proxy.calls()[before:] {
		switch {
		case c.Key == "app.yaml":
			seen = append(seen, "poll")
		case c.Bucket == w.stateBucket() && c.Form.Has("list-type"):
			seen = append(seen, "list")
		case c.Bucket == w.stateBucket():
			seen = append(seen, c.Action+" "+c.Key)
		}
	}
	want := slices.Repeat([]string{"poll", "list"}, 4)
	if seen = seen[slices.Index(seen, "poll"):]; len(seen) < len(want) || !slices.Equal(seen[:len(want)], want) {
		t.Errorf("idle passes made the calls %q, want %q", seen, want)
	}
}
