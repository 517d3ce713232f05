package reconcile_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
)

// A location that is shown has lost its query, so these read alike although their bytes differ.
func TestURLsThatReadAlikeAreToldApart(t *testing.T) {
	const (
		template = "stack %[1]q {\n template = \"%[2]s/app.yaml%[3]s\"\n %[4]s\n %[5]s\n}\n"
		source   = "source %[1]q {\n url = \"%[2]s/app.yaml%[3]s\"\n %[4]s\n}\n" +
			"stack %[1]q {\n template = \"s3://src/%[1]s.yaml\"\n parameters = { In = source.%[1]s.sha256 }\n %[5]s\n}\n"
	)
	type request struct{ query, headers string }
	for name, c := range map[string]struct {
		form         string
		canary, prod request
	}{
		"query":             {template, request{query: "?ring=a"}, request{query: "?ring=b"}},
		"query or none":     {template, request{}, request{query: "?ring=b"}},
		"headers":           {template, request{headers: `headers = { Ring = "a" }`}, request{headers: `headers = { Ring = "b" }`}},
		"query of a source": {source, request{query: "?ring=a"}, request{query: "?ring=b"}},
		"one query":         {template, request{query: "?ring=a"}, request{query: "?ring=a"}},
		"two sources alike": {source, request{query: "?ring=a"}, request{query: "?ring=a"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var release atomic.Int32
			web := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
				_, _ = io.WriteString(out, topic(fmt.Sprint(r.URL.Query().Get("ring"), r.Header.Get("Ring"), release.Load()), ""))
			}))
			defer web.Close()
			// A socket keeps simulated time from passing.
			w := &passtest.World{T: t, AWS: awsfake.New(awsfake.Options{OperationTime: -1}), Dir: t.TempDir()}
			publish(w, "1", "canary", "prod")
			w.Config(fmt.Sprintf(c.form, "canary", web.URL, c.canary.query, c.canary.headers, "") +
				fmt.Sprintf(c.form, "prod", web.URL, c.prod.query, c.prod.headers, "depends_on = [stack.canary]"))
			wantAllConverged(w)

			release.Add(1)
			want := answer{status: converged}
			if c.canary == c.prod {
				want = answer{blocked, "dependency", "stack.canary"}
			}
			answers{"stack.prod": want}.check(w, "apply", w.Pass(apply, byAddress("stack.prod")).All)
			release.Add(1)
			wantAllConverged(w)
		})
	}
}

func TestVersionsOfOneObjectAreToldApart(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.AWS.CreateBucket("src", awsfake.Bucket{Versioned: true})
		version := func(edition string) string { return "?versionId=" + w.Put("app.yaml", topic(edition, "")).VersionID }
		one, two, three := version("1"), version("2"), version("3")
		for _, pair := range [][2]string{{two, one}, {two, three}, {"", one}, {one, ""}} {
			w.Config(fmt.Sprintf("stack \"canary\" { template = \"https://src.s3.amazonaws.com/app.yaml%s\" }\n"+
				"stack \"prod\" {\n template = \"https://src.s3.amazonaws.com/app.yaml%s\"\n depends_on = [stack.canary]\n}", pair[0], pair[1]))
			wantAllConverged(w)
		}
		wantEditions(w, "prod", "1", "3", "1", "3")
	})
}

func TestParametersOfTwoRegionsAreToldApart(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		publish(w, "1", "canary", "prod")
		w.Config("source \"near\" { url = \"ssm://image\" }\nsource \"far\" {\n url = \"ssm://image\"\n region = \"eu-west-1\"\n}\n" +
			block("canary", "parameters = { In = source.near.value }") +
			block("prod", "parameters = { In = source.far.value }", "depends_on = [stack.canary]"))
		for _, e := range []string{"1", "2"} {
			w.AWS.PutParameter("image", "near-"+e, false)
			w.AWS.In("", "eu-west-1").PutParameter("image", "far-"+e, false)
			wantAllConverged(w)
		}
	})
}

func TestCanaryThatDoesNotFollowBlocksNothing(t *testing.T) {
	for _, argument := range []string{"follow = []", `ignore = ["*shared.yaml"]`} {
		passtest.Run(t, func(w *passtest.World) {
			c := sharings["nested template"]
			c.canary += "\n" + argument
			s := c.deploy(w, false)
			s.release("2")
			w.Pass(apply, byAddress(s.prod)).Want(s.prod, converged, "update")
		})
	}
}
