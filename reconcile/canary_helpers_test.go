package reconcile_test

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
)

// sharing is one way for a canary and prod to follow the same content.
type sharing struct {
	// canary and prod are the blocks' arguments, and their kinds are stack unless given.
	canary, prod         string
	canaryKind, prodKind string
	// release publishes an edition of what they share.
	release func(w *passtest.World, edition string)
}

const (
	sharedTemplate = `template = "s3://src/shared.yaml"`
	setTargets     = "\naccounts = [\"111111111111\"]\nregions = [\"us-east-1\"]"
	withCopies     = "\nartifact_bucket = \"copies\""
	withBuild      = "\nparameters = { In = source.build.sha256 }"
	nestsShared    = "Resources:\n  Child: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: 'https://src.s3.amazonaws.com/shared.yaml'}}\n"
)

func releaseTemplate(w *passtest.World, edition string) { publish(w, edition, "shared") }

func releaseBuild(w *passtest.World, edition string) { w.Put("build.zip", "build "+edition) }

var sharings = map[string]sharing{
	"template": {canary: sharedTemplate, prod: sharedTemplate, release: releaseTemplate},
	"two spellings": {
		canary: sharedTemplate, prod: `template = "https://src.s3.amazonaws.com/shared.yaml"`, release: releaseTemplate,
	},
	"local file": {
		canary: `template = "shared.yaml"`, prod: `template = "./shared.yaml"`,
		release: func(w *passtest.World, edition string) { w.Write("shared.yaml", topic(edition, "")) },
	},
	"nested template": {
		canary: `template = "s3://src/nests.yaml"` + withCopies, prod: `template = "s3://src/nests-too.yaml"` + withCopies, release: releaseTemplate,
	},
	"nested in one only": {canary: sharedTemplate, prod: `template = "s3://src/nests.yaml"` + withCopies, release: releaseTemplate},
	"zip": {
		canary: `template = "s3://src/function.yaml"` + withCopies, prod: `template = "s3://src/function-too.yaml"` + withCopies, release: releaseBuild,
	},
	"zipped directory": {
		canary: `template = "function.yaml"` + withCopies, prod: `template = "function-too.yaml"` + withCopies,
		release: func(w *passtest.World, edition string) { w.Write("code/main.py", "# "+edition) },
	},
	"source": {canary: `template = "s3://src/one.yaml"` + withBuild, prod: `template = "s3://src/two.yaml"` + withBuild, release: releaseBuild},
	"source and zip": {
		canary: `template = "s3://src/one.yaml"` + withBuild, prod: `template = "s3://src/function.yaml"` + withCopies, release: releaseBuild,
	},
	"stack set as canary": {canaryKind: "stack_set", canary: sharedTemplate + setTargets, prod: sharedTemplate, release: releaseTemplate},
	"stack set as prod":   {prodKind: "stack_set", canary: sharedTemplate, prod: sharedTemplate + setTargets, release: releaseTemplate},
}

// stages is a canary and prod that have both been deployed on edition 1.
type stages struct {
	*passtest.World
	canary, prod string
	release      func(edition string)
}

// eachSharing runs the test on every way of sharing. With between set, stack.mid stands between the two.
// Prod alone also follows own.txt.
func eachSharing(t *testing.T, between bool, test func(stages)) {
	for name, c := range sharings {
		t.Run(name, func(t *testing.T) {
			passtest.Run(t, func(w *passtest.World) { test(c.deploy(w, between)) })
		})
	}
}

func (c sharing) deploy(w *passtest.World, between bool) stages {
	canaryKind, prodKind := cmp.Or(c.canaryKind, "stack"), cmp.Or(c.prodKind, "stack")
	s := stages{w, canaryKind + ".canary", prodKind + ".prod", func(edition string) { c.release(w, edition) }}
	config, parent := "source \"build\" { url = \"s3://src/build.zip\" }\nsource \"own\" { url = \"s3://src/own.txt\" }\n", s.canary
	if between {
		config, parent = config+block("mid", "depends_on = ["+s.canary+"]"), "stack.mid"
	}
	w.Config(config + fmt.Sprintf("%s \"canary\" {\n%s\n}\n%s \"prod\" {\n%s\ntriggers = source.own.sha256\ndepends_on = [%s]\n}\n",
		canaryKind, c.canary, prodKind, c.prod, parent))
	publishUsers(w)
	s.release("1")
	wantAllConverged(w)
	return s
}

// publishUsers publishes what stays the same from one release to the next.
func publishUsers(w *passtest.World) {
	const function, other = "Resources:\n  F: {Type: AWS::Lambda::Function, Properties: {Code: %s}}\n", "  U: {Type: AWS::SNS::Topic}\n"
	w.AWS.CreateBucket("copies", awsfake.Bucket{})
	for suffix, more := range map[string]string{".yaml": "", "-too.yaml": other} {
		w.Put("nests"+suffix, nestsShared+more)
		w.Put("function"+suffix, fmt.Sprintf(function, "{S3Bucket: src, S3Key: build.zip}")+more)
		w.Write("function"+suffix, fmt.Sprintf(function, "code")+more)
	}
	for _, name := range []string{"one", "two", "mid"} {
		publish(w, name, name)
	}
	w.Put("own.txt", "1")
	releaseBuild(w, "1")
}

// updates counts those of a stack or a stack set.
func (s stages) updates(name string) int {
	if set, ok := s.AWS.StackSet(name); ok {
		return len(set.Operations) - 1
	}
	return len(s.AWS.Operations(name)) - 1
}

// duringUpdate calls do once, soon after the stack or stack set has begun its next update.
func (s stages) duringUpdate(name string, do func()) {
	once := sync.OnceFunc(func() { time.AfterFunc(5*time.Second, do) })
	s.AWS.SetHooks(nil, func(c awsfake.Call) error {
		// A set's id is its name, a colon and more.
		if target, _, _ := strings.Cut(c.Stack, ":"); target == name && strings.HasPrefix(c.Action, "UpdateStack") {
			once()
		}
		return nil
	})
}
