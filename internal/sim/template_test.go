package sim

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/restack/restack/internal/awsfake"
)

// Templates change behind their locations: to new bytes, old ones, the same, or ones that fail.
var _ = register(func(w *world) feature {
	for _, s := range w.stacks {
		w.placeTemplate(s)
		w.publish(s, "A")
	}
	change := func() {
		s := pick(w, w.stacks...)
		w.publish(s, pick(w, "A", "A", "B", "B", "C", failing, s.editions.now()))
		if w.oneIn(2) {
			how := w.randomLaunch()
			how.hook, how.watching = s, watching{}
			w.start(how)
		}
	}
	removeObstacles := func() {
		for _, s := range w.stacks {
			if s.editions.now() == failing {
				w.publish(s, pick(w, "A", "B", "D"))
			}
		}
	}
	return feature{moves: []move{{9, change}}, removeObstacles: removeObstacles, ended: w.checkHook, check: w.checkTemplates}
})

const failing = "failing"

func (w *world) placeTemplate(s *testStack) {
	bucket, key := "builds-"+s.name, s.name+".yaml"
	settings := awsfake.Bucket{Versioned: w.oneIn(2), RandomETags: w.oneIn(3), DenyVersions: w.oneIn(5)}
	w.aws.CreateBucket(bucket, settings)
	s.location, s.large = "s3://"+bucket+"/"+key, w.oneIn(3)
	s.upload = func(body string) { w.aws.PutObject(bucket, key, []byte(body)) }
	copied := w.oneIn(3)
	if copied {
		w.aws.CreateBucket("artifacts", awsfake.Bucket{})
		s.arguments = append(s.arguments, `artifact_bucket = "artifacts"`)
	}
	switch {
	case s.large && !copied:
	case w.oneIn(5):
		s.location, s.upload = filepath.Join(w.dir, key), func(body string) { w.write(key, body) }
	case w.oneIn(4):
		// The process's network leads to the double, which serves a public object to a plain GET.
		s.location = "https://127.0.0.1/" + bucket + "/" + key
	}
	s.unpinned = s.large && !copied && (!settings.Versioned || settings.DenyVersions)
	s.arguments = append(s.arguments, fmt.Sprintf("template = %q # large: %t, unpinned: %t", s.location, s.large, s.unpinned))
}

func (w *world) publish(s *testStack, name string) {
	w.logf("%s's template is uploaded as %s", s.name, name)
	s.editions.set(name)
	s.upload(body(name, s.large))
}

// body is a template. The one that fails quotes the secret in its reason, as real resources do.
func body(name string, large bool) string {
	failure, padding := "", ""
	if name == failing {
		failure = "cannot use ${Key}"
	}
	if large {
		padding = "# " + strings.Repeat("x", 52_000) + "\n"
	}
	return fmt.Sprintf(`Description: %[1]s
Parameters:
  Size: {Type: String, Default: "0"}
  Upstream: {Type: String, Default: none}
  Key: {Type: String, Default: none, NoEcho: true}
Resources:
  Queue:
    Type: AWS::SQS::Queue
    Properties: {Edition: %[1]s, Size: !Ref Size, Upstream: !Ref Upstream, Key: !Ref Key, FakeFail: !Sub %[2]q}
Outputs:
  Name: {Value: !Sub "%[1]s-${Size}"}
  Login: {Value: !Sub "user:${Key}"}
%[3]s`, name, failure, padding)
}

func edition(body string) string {
	line, _, _ := strings.Cut(body, "\n")
	return strings.TrimPrefix(line, "Description: ")
}

func (w *world) checkTemplates() {
	for _, s := range w.stacks {
		got, _ := w.aws.Stack(s.name)
		if want := s.editions.now(); got.Template != body(want, s.large) || got.Resources["Queue"].Properties["Edition"] != want {
			w.failf("%s runs template %q in %s, want %q", s.name, edition(got.Template), got.Status, want)
		}
	}
}

// checkHook demands that a hook succeeds only once its upload, or a later one, has been deployed.
func (w *world) checkHook(ended *pass) {
	p := ended.process
	if p.hook == nil || !ended.converged() {
		return
	}
	for _, op := range slices.Backward(w.aws.Operations(p.hook.name)) {
		if byRestack(op) && succeeded(op) {
			if !p.hook.editions.had(edition(op.Template), p.began, time.Now()) {
				w.failf("hook %s succeeded while %s runs the old template %s", p.name, p.hook.name, edition(op.Template))
			}
			return
		}
	}
	w.failf("hook %s succeeded although %s was never deployed", p.name, p.hook.name)
}
