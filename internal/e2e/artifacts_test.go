//go:build e2e

package e2e

import (
	"os"
	"strings"
	"testing"
)

func TestExampleBucketServesLargeLocalTemplate(t *testing.T) {
	const bucket = "artifacts-" + account + "-" + region
	w := newWorld(t)
	example, err := os.ReadFile(moduleRoot + "/examples/artifact-bucket.yaml")
	w.check(err)
	w.write("artifact-bucket.yaml", string(example))
	w.wantWrites(w.run("deploy", w.name("artifacts"), "artifact-bucket.yaml"), "CreateStack")

	name, a := w.name("app"), queueTemplate(w.name("queue"), 400<<10)
	w.write("app.yaml", a)
	refused := w.try("deploy", name, "app.yaml")
	w.wantWrites(refused)
	if refused.code != 1 || !strings.Contains(refused.stdout+refused.stderr, "artifact") {
		t.Errorf("exit code %d with no bucket, want 1 and advice to set one", refused.code)
	}

	for _, step := range []struct {
		template string
		writes   []string
	}{
		{a, []string{"PUT", "CreateStack"}},
		{revised(a), []string{"PUT", "UpdateStack"}},
		{a, []string{"UpdateStack"}}, // the first copy is reused
	} {
		w.write("app.yaml", step.template)
		got := w.run("deploy", name, "app.yaml", "--artifact-bucket", "artifacts-{account}-{region}")
		writes, key := w.wantWrites(got, step.writes...), "restack/sha256/"+sum(step.template)
		for _, put := range writes.only("PUT") {
			if put.Bucket != bucket || put.Key != key {
				t.Errorf("wrote %s/%s, want %s/%s", put.Bucket, put.Key, bucket, key)
			}
		}
		if url := writes[len(writes)-1].Form.Get("TemplateURL"); !strings.HasSuffix(url, "/"+bucket+"/"+key) {
			t.Errorf("TemplateURL = %q, want the copy %s", url, key)
		}
		w.wantTemplate(name, step.template)
	}
}
