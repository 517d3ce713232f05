package bundle_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

const (
	app       = "stack.app"
	converged = reconcile.Converged
	failed    = reconcile.Failed
	artifacts = `artifact_bucket = "art"`
)

func configure(w *passtest.World, template string, arguments ...string) {
	w.AWS.CreateBucket("art", awsfake.Bucket{})
	w.Config(fmt.Sprintf("stack \"app\" {\n template = %q\n%s\n}\n", template, strings.Join(arguments, "\n")))
}

func nest(id, url string) string {
	return "  " + id + ":\n    Type: AWS::CloudFormation::Stack\n    Properties:\n      TemplateURL: " + url + "\n"
}

func function(code string) string {
	return "  Fn:\n    Type: AWS::Lambda::Function\n    Properties:\n      Code: " + code + "\n"
}

func topic(name string) string {
	return "  T:\n    Type: AWS::SNS::Topic\n    Properties: {DisplayName: " + name + "}\n"
}

const (
	resources = "Resources:\n"
	zipInS3   = "{S3Bucket: src, S3Key: fn.zip}"
	src       = "https://src.s3.amazonaws.com/"
)

// family is a root, a child and a grandchild, which has a function.
func family(w *passtest.World, arguments ...string) {
	configure(w, "s3://src/app.yaml", arguments...)
	w.Put("app.yaml", "Parameters:\n  Dir: {Type: String, Default: v1}\n"+resources+nest("Child", src+"child.yaml")+"      Parameters: {Dir: !Ref Dir}\n")
	w.Put("child.yaml", "Parameters:\n  Dir: {Type: String}\n"+resources+nest("Grandchild", "!Sub "+src+"${Dir}/grandchild.yaml"))
	w.Put("v1/grandchild.yaml", resources+topic("one")+function(zipInS3))
	w.Put("fn.zip", "code 1")
}

func wantCode(w *passtest.World, resource string, want awsfake.Object) {
	w.Helper()
	if got := w.Stack("app").Resources[resource].CodeSHA256; got != want.SHA256 {
		w.Fatalf("%s runs %q, want the hash of %q", resource, got, want.Body)
	}
}

func wantIdle(w *passtest.World) {
	w.Helper()
	w.Apply().Want(app, converged, "none")
	w.Writes()
	for _, c := range w.AWS.Calls() {
		if c.Action == "GetObject" && c.Status == http.StatusOK || c.IsWrite() {
			w.Fatalf("an idle pass made the call %+v", c)
		}
	}
}

func content(w *passtest.World, r reconcile.Result, kind string) store.Content {
	w.Helper()
	i := slices.IndexFunc(r.Contents, func(c store.Content) bool { return c.Kind == kind })
	if i < 0 {
		w.Fatalf("no %s among %+v", kind, r.Contents)
	}
	return r.Contents[i]
}

func TestDeepChangesAreDeployed(t *testing.T) {
	for _, forgetful := range []bool{false, true} {
		passtest.Run(t, func(w *passtest.World) {
			apply := func() passtest.Results {
				if forgetful {
					w.LoseState()
				}
				return w.Apply()
			}
			family(w, artifacts)
			apply().Want(app, converged, "create")
			wantIdle(w)
			w.Put("v1/grandchild.yaml", resources+topic("two")+function(zipInS3))
			apply().Want(app, converged, "update", "s3://src/v1/grandchild.yaml")
			if got := w.Stack("app").Resources["Child/Grandchild/T"].Properties["DisplayName"]; got != "two" {
				w.Fatalf("the topic is %q", got)
			}
			zip := w.Put("fn.zip", "code 2")
			apply().Want(app, converged, "update", "s3://src/fn.zip")
			wantCode(w, "Child/Grandchild/Fn", zip)
			apply().Want(app, converged, "none")
			w.Writes()
		})
	}
}

// A digest that moves redeploys every stack at the next upgrade. Never change this.
func TestGoldenDigest(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		for _, argument := range []string{"", artifacts} {
			family(w, argument)
			if got := w.Plan().All[0].Digest; got != "sha256:09e51820ae8c4c9911ad75f285fa4a390979c055481f7a033c0e0eff6be32eb7" {
				w.Errorf("the digest is %s", got)
			}
		}
	})
}

func TestWithNoWayToPin(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		family(w)
		if c := content(w, w.Apply().Want(app, converged, "create"), "nested"); !c.Tracked || c.Pinned {
			w.Fatalf("got %+v", c)
		}
		w.Put("v1/grandchild.yaml", resources+topic("two")+function(zipInS3))
		w.Apply().Want(app, converged, "update")
		zip := w.Put("fn.zip", "code 2")
		w.Force().Want(app, failed, "update", "s3://src/fn.zip has changed", "artifact_bucket")
		w.LoseState()
		w.Apply().Want(app, failed, "update", "s3://src/fn.zip has changed")
		w.Writes()
		w.Config("stack \"app\" {\n template = \"s3://src/app.yaml\"\n" + artifacts + "\n}")
		w.Apply().Want(app, converged, "update")
		wantCode(w, "Child/Grandchild/Fn", zip)
	})
}

func TestANewKeyNeedsNoPinAndNoState(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Put("app.yaml", "Parameters:\n  Key: {Type: String}\n"+resources+function("{S3Bucket: src, S3Key: !Ref Key}"))
		for _, key := range []string{"1.zip", "2.zip"} {
			zip := w.Put(key, key)
			configure(w, "s3://src/app.yaml", `parameters = { Key = "`+key+`" }`)
			w.LoseState()
			w.Apply()
			wantCode(w, "Fn", zip)
		}
	})
}

func TestOnePinForEachHash(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.AWS.CreateBucket("src", awsfake.Bucket{Versioned: true})
		configure(w, "s3://src/app.yaml")
		w.Put("app.yaml", resources+topic("one")+function(zipInS3))
		first := w.Put("fn.zip", "code 1")
		w.Apply().Want(app, converged, "create")
		w.Put("fn.zip", "code 1")
		w.Put("app.yaml", resources+topic("two")+function(zipInS3))
		w.Apply().Want(app, converged, "update")
		if got := w.Stack("app").Resources["Fn"].Properties["Code.S3ObjectVersion"]; got != first.VersionID {
			w.Fatalf("pinned %q, want %q", got, first.VersionID)
		}
		second := w.Put("fn.zip", "code 2")
		w.Apply().Want(app, converged, "update")
		wantCode(w, "Fn", second)
	})
}

func TestUnreadableVersionIsNoPin(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.AWS.CreateBucket("src", awsfake.Bucket{Versioned: true, DenyVersions: true})
		configure(w, "s3://src/app.yaml")
		w.Put("app.yaml", resources+function(zipInS3))
		w.Put("fn.zip", "code 1")
		w.Apply().Want(app, converged, "create")
		w.Put("fn.zip", "code 2")
		w.Apply().Want(app, failed, "update", "s3:GetObjectVersion")
		w.Writes()
	})
}

func TestWhatIsNotFollowed(t *testing.T) {
	for argument, reason := range map[string]string{
		`follow = ["nested"]`: "follow does not list code", `ignore = ["s3://src/*.zip"]`: "ignore", `ignore = ["` + src + `fn*"]`: "ignore",
	} {
		passtest.Run(t, func(w *passtest.World) {
			family(w, artifacts, argument)
			if c := content(w, w.Apply().Want(app, converged, "create"), "code"); c.Tracked || !strings.Contains(c.Reason, reason) {
				w.Fatalf("%s: got %+v", argument, c)
			}
			w.Put("fn.zip", "code 2")
			wantIdle(w)
		})
	}
}

func TestAReferenceThatIsOffIsNotFetched(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		configure(w, "s3://src/app.yaml")
		w.Put("app.yaml", "Conditions:\n  Never: !Equals [a, b]\n"+resources+topic("one")+nest("Child", src+"off.yaml")+"    Condition: Never\n")
		w.Apply().Want(app, converged, "create")
		if slices.ContainsFunc(w.AWS.Calls(), func(c awsfake.Call) bool { return c.Key == "off.yaml" }) {
			w.Fatal("it was fetched")
		}
	})
}

func TestOnlyWhatWasReadableCanGoMissing(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		family(w, artifacts)
		w.AWS.DeleteObject("src", "fn.zip")
		if c := content(w, w.Plan().Want(app, reconcile.Pending, "create"), "code"); c.Tracked || !strings.Contains(c.Reason, "never been readable") {
			w.Fatalf("got %+v", c)
		}
		w.Put("fn.zip", "code 1")
		w.Apply().Want(app, converged, "create")
		w.AWS.DeleteObject("src", "fn.zip")
		w.Apply().Want(app, failed, "none", "Fn in s3://src/v1/grandchild.yaml", "not found")
		w.Writes()
	})
}

func TestLocalTemplateIsPackaged(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Write("app.yaml", resources+nest("Child", "sub/child.yaml"))
		w.Write("sub/child.yaml", resources+function("../"))
		w.Write("index.js", "1")
		w.Write(".restackignore", "*.log\n")
		configure(w, "app.yaml")
		w.Apply().Want(app, failed, "create", "Set artifact_bucket")
		configure(w, "app.yaml", artifacts)
		w.Apply().Want(app, converged, "create")
		w.Write("build.log", "noise")
		configure(w, "app.yaml", artifacts, "# a comment")
		wantIdle(w)
		w.Write("index.js", "2")
		zip := content(w, w.Apply().Want(app, converged, "update"), "code")
		wantCode(w, "Child/Fn", awsfake.Object{SHA256: zip.SHA256})
	})
}

func TestRelativePathInS3(t *testing.T) {
	for _, argument := range []string{"", artifacts} {
		passtest.Run(t, func(w *passtest.World) {
			configure(w, "s3://src/a/app.yaml", argument)
			w.Put("a/app.yaml", resources+nest("Child", "../b/child.yaml"))
			w.Put("b/child.yaml", resources+topic("one"))
			w.Apply().Want(app, converged, "create")
			if _, ok := w.Stack("app").Resources["Child/T"]; !ok {
				w.Fatal("the child was not deployed")
			}
		})
	}
}

func TestRemoteTemplateReachesNoFileOrOtherHost(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other host was called") }))
	defer other.Close()
	passtest.Run(t, func(w *passtest.World) {
		w.Write("private.yaml", resources+topic("private"))
		configure(w, "s3://src/app.yaml", artifacts)
		file := w.Dir + "/private.yaml"
		for _, url := range []string{file, "file://" + file, "private.yaml", other.URL + "/x.yaml", strings.TrimPrefix(other.URL, "http:") + "/x.yaml", "ssm:///x"} {
			w.Put("app.yaml", resources+nest("Child", url))
			for _, c := range w.Plan().All[0].Contents {
				if c.Kind == "nested" && c.Tracked {
					w.Errorf("%s was read: %+v", url, c)
				}
			}
		}
	})
}

func TestIncludeAndWhatItNames(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		configure(w, "s3://src/app.yaml", artifacts, `capabilities = ["AUTO_EXPAND"]`)
		w.Put("app.yaml", resources+"  Fn:\n    Type: AWS::Lambda::Function\n    Properties:\n      Fn::Transform: {Name: AWS::Include, Parameters: {Location: 's3://src/part.yaml'}}\n")
		w.Put("part.yaml", "Code: "+zipInS3+"\n")
		w.Put("fn.zip", "code 1")
		w.Apply().Want(app, converged, "create")
		zip := w.Put("fn.zip", "code 2")
		w.Apply().Want(app, converged, "update")
		wantCode(w, "Fn", zip)
		wantIdle(w)
	})
}

func TestSSM(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Put("app.yaml", "Parameters:\n  Key: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /key}\n"+
			resources+function("{S3Bucket: src, S3Key: !Ref Key}")+topic("'{{resolve:ssm:/ami}}-{{resolve:secretsmanager:db}}'"))
		w.Put("1.zip", "code 1")
		w.AWS.PutParameter("/key", "1.zip", false)
		w.AWS.PutParameter("/ami", "ami-1", false)
		configure(w, "s3://src/app.yaml", artifacts)
		w.Apply().Want(app, converged, "create")
		w.AWS.PutParameter("/ami", "ami-2", false)
		wantIdle(w)
		zip := w.Put("2.zip", "code 2")
		w.AWS.PutParameter("/key", "2.zip", false)
		w.Apply().Want(app, converged, "update")
		wantCode(w, "Fn", zip)

		configure(w, "s3://src/app.yaml", artifacts, `follow = ["code", "ssm"]`)
		w.Apply().Want(app, converged, "update")
		w.AWS.PutParameter("/ami", "ami-3", false)
		w.Apply().Want(app, converged, "update", "ssm:///ami")
		if got := w.Stack("app").Resources["T"].Properties["DisplayName"]; got != "{{resolve:ssm:/ami:3}}-{{resolve:secretsmanager:db}}" {
			w.Fatalf("the property is %q", got)
		}
	})
}

func TestChildNeedsCapabilities(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		family(w)
		w.Put("v1/grandchild.yaml", resources+"  R: {Type: AWS::IAM::Role}\n")
		w.Apply().Want(app, failed, "create", "CAPABILITY_IAM")
		w.Writes()
	})
}

func TestLimits(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		configure(w, "s3://src/0.yaml")
		chain := func(length, width int, last string) {
			for i := range length {
				body := resources
				for j := range width {
					body += nest(fmt.Sprint("C", j), fmt.Sprint(src, i+1, ".yaml"))
				}
				w.Put(fmt.Sprint(i, ".yaml"), body)
			}
			w.Put(fmt.Sprint(length, ".yaml"), resources+last)
		}
		chain(16, 1, topic("deep"))
		w.Plan().Want(app, reconcile.Pending, "create")
		chain(17, 1, topic("deep"))
		w.Plan().Want(app, failed, "none", "more than 16 levels")
		chain(2, 1, nest("Back", src+"1.yaml"))
		w.Plan().Want(app, failed, "none", "cycle: s3://src/1.yaml -> s3://src/2.yaml -> s3://src/1.yaml")
		chain(10, 10, topic("wide"))
		w.Plan().Want(app, failed, "none", "more than 5000")
	})
}

func TestChangedMatchesAnywhereInTheTree(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		family(w, artifacts)
		hook := reconcile.Pass{Wait: true, Changed: func(location string) bool { return location == "s3://src/fn.zip" }}
		w.Pass((*reconcile.Engine).Apply, hook).Want(app, converged, "create")
		zip := w.Put("fn.zip", "code 2")
		w.Pass((*reconcile.Engine).Apply, hook).Want(app, converged, "update")
		wantCode(w, "Child/Grandchild/Fn", zip)
	})
}

func TestTransformNeedsEvenAnInactivePathPackaged(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.Write("app.yaml", "Transform: AWS::Serverless-2016-10-31\nConditions:\n  Never: !Equals [a, b]\n"+resources+topic("one")+
			"  Fn: {Type: AWS::Serverless::Function, Condition: Never, Properties: {Role: r, CodeUri: code}}\n")
		w.Write("code/index.js", "1")
		configure(w, "app.yaml", artifacts, `capabilities = ["AUTO_EXPAND"]`)
		w.Apply().Want(app, converged, "create")
		if sent := w.Stack("app").Template; !strings.Contains(sent, "restack/sha256/") {
			w.Fatalf("sent:\n%s", sent)
		}
	})
}

func TestASourcesCopyIsDeployedByOneOperation(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		w.AWS.CreateBucket("art", awsfake.Bucket{})
		w.Config(`defaults { artifact_bucket = "art" }
source "zip" { url = "s3://src/fn.zip" }
stack "app" {
  template   = "s3://src/app.yaml"
  parameters = { B = source.zip.bucket, K = source.zip.key }
}`)
		w.Put("app.yaml", "Parameters: {B: {Type: String}, K: {Type: String}}\n"+resources+function("{S3Bucket: !Ref B, S3Key: !Ref K}"))
		for _, write := range []string{"CreateStack", "UpdateStack"} {
			zip := w.Put("fn.zip", write)
			w.Apply()
			w.Writes(write)
			wantCode(w, "Fn", zip)
		}
	})
}

// S3 answers 409 while another process's upload of the same copy is under way, and that upload may yet fail.
func TestUploadThatMeetsAnotherIsTriedAgain(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		configure(w, "s3://src/app.yaml", artifacts)
		w.Put("app.yaml", resources+function(zipInS3))
		code, conflicts := w.Put("fn.zip", "code 1"), 2
		w.AWS.SetHooks(func(c awsfake.Call) error {
			if c.Action != "PutObject" || conflicts == 0 {
				return nil
			}
			conflicts--
			return &awsfake.APIError{Status: http.StatusConflict, Code: "ConditionalRequestConflict"}
		}, nil)
		w.Apply().Want(app, converged, "create")
		wantCode(w, "Fn", code)
	})
}
