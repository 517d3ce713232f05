package sim

import (
	"fmt"
	"time"

	"github.com/restack/restack/internal/awsfake"
)

// A stack's root template stands still while its child and its zip change.
var _ = register(func(w *world) feature {
	if w.oneIn(2) {
		return feature{}
	}
	// Code needs a pin of one sort or the other. The child goes unpinned if its bucket allows none.
	copied := w.oneIn(2)
	pinned := w.oneIn(2)
	w.aws.CreateBucket("children", awsfake.Bucket{Versioned: pinned, RandomETags: w.oneIn(3)})
	w.aws.CreateBucket("zips", awsfake.Bucket{Versioned: !copied})
	w.aws.CreateBucket("copies", awsfake.Bucket{})
	w.aws.PutObject("children", "root.yaml", []byte(`Resources:
  Child: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: "https://children.s3.amazonaws.com/child.yaml"}}
  Fn: {Type: AWS::Lambda::Function, Properties: {Code: {S3Bucket: zips, S3Key: fn.zip}}}
`))
	bucket := map[bool]string{true: "copies"}[copied]
	w.blocks = append(w.blocks, fmt.Sprintf("stack \"tree\" {\n  template = \"s3://children/root.yaml\"\n  artifact_bucket = %q\n}", bucket))

	var children, zips timeline
	child := func(name string) {
		w.logf("tree's child is uploaded as %s", name)
		children.set(name)
		w.aws.PutObject("children", "child.yaml", []byte(body(name, false)))
	}
	zip := func(code string) {
		w.logf("tree's zip is uploaded as %s", code)
		zips.set(w.aws.PutObject("zips", "fn.zip", []byte(code)).SHA256)
	}
	child("A")
	zip("A")
	return feature{
		moves: []move{{2, func() { child(pick(w, "A", "B", "C", failing)) }}, {2, func() { zip(pick(w, "A", "B", "C")) }}},
		removeObstacles: func() {
			if children.now() == failing {
				child("D")
			}
		},
		check: func() { w.checkTree(&children, &zips) },
	}
})

func (w *world) checkTree(children, zips *timeline) {
	got, _ := w.aws.Stack("tree")
	if edition, code := got.Resources["Child/Queue"].Properties["Edition"], got.Resources["Fn"].CodeSHA256; edition != children.now() || code != zips.now() {
		w.failf("tree runs child %s and code %.8s, want %s and %.8s", edition, code, children.now(), zips.now())
	}
	var since time.Time
	for _, op := range w.aws.Operations("tree") {
		if succeeded(op) && !zips.had(op.Resources["Fn"].CodeSHA256, since, op.Started) {
			w.failf("%s gave tree old code", op.Token)
		}
		if deploys(op) {
			since = op.Ended
		}
	}
}
