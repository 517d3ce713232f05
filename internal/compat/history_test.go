package compat

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
	"github.com/restack/restack/trigger"
)

var generate = flag.String("generate", "", "write a state, its key, a backup, its objects in S3 and a dump into this new directory")

const blocks = `variable "password" {
  default   = "throw-away-password"
  sensitive = true
}
stack "app" {
  template               = "s3://src/app.yaml"
  parameters             = { Password = var.password, Size = 2 }
  capabilities           = ["IAM"]
  tags                   = { Team = "shop" }
  triggers               = { Build = "7" }
  role_arn               = "arn:aws:iam::123456789012:role/deploy"
  notification_arns      = ["arn:aws:sns:us-east-1:123456789012:events"]
  rollback_alarms        = ["arn:aws:cloudwatch:us-east-1:123456789012:alarm:errors"]
  termination_protection = true
  stack_policy           = { Statement = [{ Effect = "Allow", Action = "Update:*", Principal = "*", Resource = "*" }] }
  artifact_bucket        = "artifacts"
  timeouts               = { delete = "1h" }
}
stack "back" { template = "s3://src/back.yaml" }
stack "held" {
  template = "s3://src/held.yaml"
  hold     = ["destructive"]
}
stack "paused" {
  template   = "s3://src/fixed.yaml"
  depends_on = [stack.back]
}
stack "pending" {
  template   = "s3://src/fixed.yaml"
  parameters = { Note = "from the journal" }
}
stack_set "fleet" {
  template   = "s3://src/fixed.yaml"
  accounts   = ["111111111111", "222222222222"]
  regions    = ["us-east-1"]
  parameters = { Note = "fleet" }
  tags       = { Team = "shop" }
}
custom_resource "thing" {
  mode                = "direct"
  service_token       = "` + provider + `"
  resource_type       = "Thing"
  artifact_bucket     = "artifacts"
  triggers            = { Build = "7" }
  resource_properties = { Password = var.password, Deep = { On = true, List = [1, 1.5, "<a>"] } }
}
stack "failed" { template = "s3://src/failed.yaml" }
stack "adopted" { template = "s3://src/fixed.yaml" }
source "site" { url = "site" }
stack "local" {
  template        = "local.yaml"
  artifact_bucket = "artifacts"
  triggers        = source.site
}
stack_set "pending_fleet" {
  template = "s3://src/fixed.yaml"
  accounts = ["111111111111"]
  regions  = ["us-east-1"]
}
custom_resource "wrapped" {
  service_token       = "` + provider + `"
  resource_properties = { Password = var.password, Size = 2 }
}
custom_resource "invoked" {
  mode                = "invoke"
  service_token       = "` + function + `"
  resource_properties = { Size = 2 }
}
custom_resource "pending_thing" {
  mode                = "direct"
  service_token       = "` + silent + `"
  artifact_bucket     = "artifacts"
  resource_properties = { Size = 2 }
}`

const (
	provider = "arn:aws:lambda:us-east-1:123456789012:function:provider"
	function = "arn:aws:lambda:us-east-1:123456789012:function:invoked"
	silent   = "arn:aws:lambda:us-east-1:123456789012:function:silent"
)

const app = `Parameters:
  Password: {Type: String, NoEcho: true}
  Size: {Type: Number, Default: 1}
Resources:
  Child:
    Type: AWS::CloudFormation::Stack
    Properties: {TemplateURL: "https://src.s3.amazonaws.com/child.yaml"}
  Fn:
    Type: AWS::Lambda::Function
    Properties: {Code: {S3Bucket: src, S3Key: fn.zip}}
Outputs:
  Size: {Value: !Ref Size, Export: {Name: size}}
  Login: {Value: !Sub "admin:${Password}"}
`

func topic(edition int) string {
	return fmt.Sprintf("Parameters: {Note: {Type: String, Default: none}}\nResources: {Topic%d: {Type: 'AWS::SNS::Topic'}}\n", edition)
}

// arrange sets up the config and the first edition of its content.
func arrange(w *passtest.World) {
	w.AWS.CreateBucket("src", awsfake.Bucket{Versioned: true})
	w.AWS.CreateBucket("artifacts", awsfake.Bucket{})
	w.Config(blocks)
	w.Write("site/index.js", "code")
	w.Write("local.yaml", "Resources: {Fn: {Type: 'AWS::Lambda::Function', Properties: {Code: site}}}\n")
	w.Put("app.yaml", app)
	w.Put("child.yaml", topic(1))
	w.Put("fixed.yaml", topic(1))
	publish(w, 1)
}

func publish(w *passtest.World, edition int) {
	w.Put("fn.zip", fmt.Sprint("code ", edition))
	w.Put("back.yaml", topic(edition))
	w.Put("held.yaml", topic(edition))
	w.Put("failed.yaml", fmt.Sprintf("Resources: {Topic: {Type: 'AWS::SNS::Topic', Properties: {FakeFail: %q}}}\n", strings.Repeat("no", edition-1)))
}

func only(addresses ...string) reconcile.Pass { return reconcile.Pass{Addresses: addresses} }

// live runs the passes that made the stored state.
func live(w *passtest.World) {
	arrange(w)
	http.DefaultClient.Transport = w.AWS // the provider answers through it
	defer func() { http.DefaultClient.Transport = nil }()
	w.AWS.SetFunction(provider, lambda.NewHandler(cfn.LambdaWrap(func(context.Context, cfn.Event) (string, map[string]any, error) {
		return "thing-1", map[string]any{"Answer": 42}, nil
	})).Invoke)

	w.AWS.SetFunction(function, func(context.Context, []byte) ([]byte, error) {
		return []byte(`{"Status": "SUCCESS", "PhysicalResourceId": "thing-2", "Data": {"Answer": 42}}`), nil
	})
	w.AWS.SetFunction(silent, func(context.Context, []byte) ([]byte, error) { return nil, nil })

	apply := (*reconcile.Engine).Apply
	w.Must(w.AWS.SeedStack(awsfake.StackInput{Name: "adopted", Template: topic(1), Parameters: map[string]string{"Note": "kept"}}))
	w.Pass(apply, reconcile.Pass{Addresses: []string{"stack.adopted"}, Force: true}).Want("stack.adopted", reconcile.Converged, store.Update, "keeps the deployed value")
	w.Pass(with(w, soloRecipe, apply), reconcile.Pass{}).Want(solo, reconcile.Converged, store.Create)
	first := []string{
		"stack.app", "stack.back", "stack.held", "stack.paused", "stack.failed", "stack.local", "stack_set.fleet",
		"custom_resource.thing", "custom_resource.wrapped", "custom_resource.invoked",
	}
	created := w.Pass(apply, only(first...))
	for _, address := range first {
		created.Want(address, reconcile.Converged, store.Create)
	}
	publish(w, 2)
	updated := w.Pass(apply, only(first...))
	updated.Want("stack.app", reconcile.Converged, store.Update)
	updated.Want("stack.held", reconcile.Held, store.Update)
	updated.Want("stack.failed", reconcile.Failed, store.Update)
	w.Rollback("stack.back").Want("stack.back", reconcile.Converged, store.Update)
	w.Must(w.State().Steer(w.Context(), w.Records("stack.paused")[0].Key, func(c *store.Control) { c.Paused = true }))

	ctx, cancel := context.WithTimeout(w.Context(), 20*time.Second)
	defer cancel()
	_, err := w.Try(ctx, apply, only(pending...))
	for _, rec := range w.Records(pending...) {
		if rec.Pending == nil {
			w.Fatalf("the interrupted pass left %s no journal: %v", rec.Address, err)
		}
	}
}

var pending = []string{"stack.pending", "stack_set.pending_fleet", "custom_resource.pending_thing"}

const solo = "stack.solo"

var soloRecipe = config.Deploy{
	Name: "solo", Template: "s3://src/fixed.yaml", Parameters: []string{"Note=solo"}, Tags: []string{"Team=shop"}, Triggers: []string{"Build=7"},
	Capabilities: []string{"IAM"}, ArtifactBucket: "artifacts", Hold: []string{"destructive"}, Dir: "/",
}

// with runs the step on a stack that no config declares.
func with(w *passtest.World, recipe config.Deploy, step passtest.Step) passtest.Step {
	return func(e *reconcile.Engine, ctx context.Context, p reconcile.Pass) ([]reconcile.Result, error) {
		return step(e, ctx, config.Wire(p, recipe, awsclient.NewPool(awsclient.Options{Base: new(w.AWS.Config())}), trigger.Options{}))
	}
}

// dump is a state as JSON, by address.
type dump struct {
	Records  map[string]*store.Record `json:"records"`
	Controls map[string]store.Control `json:"controls"`
}

func dumpOf(w *passtest.World, state *store.Store) []byte {
	snapshot, err := state.Snapshot(w.Context())
	w.Must(err)
	d := dump{map[string]*store.Record{}, map[string]store.Control{}}
	for key, rec := range snapshot.Records {
		d.Records[rec.Address] = rec
		if c, ok := snapshot.Controls[key]; ok {
			d.Controls[rec.Address] = c
		}
	}
	data, err := json.MarshalIndent(d, "", " ")
	w.Must(err)
	return append(data, '\n')
}

func statePath(w *passtest.World) string { return filepath.Join(w.Dir, ".restack", "state.db") }

func inS3(w *passtest.World) store.Options {
	w.AWS.CreateBucket("states", awsfake.Bucket{})
	return store.Options{Path: "s3://states/prod", Key: passtest.Key, AWS: func(context.Context) (aws.Config, error) { return w.AWS.Config(), nil }}
}

// TestGenerate is for a new format. It refuses to replace a stored one, which would prove nothing.
func TestGenerate(t *testing.T) {
	if *generate == "" {
		t.Skip("it runs only with -generate")
	}
	must(t, os.Mkdir(*generate, 0o755))
	passtest.Run(t, func(w *passtest.World) {
		w.Dir = filepath.Join(os.TempDir(), "shop") // records hold the paths of local files
		w.Must(os.Mkdir(w.Dir, 0o700))
		defer func() { w.Must(os.RemoveAll(w.Dir)) }()
		live(w)
		var packed bytes.Buffer
		zip := gzip.NewWriter(&packed)
		_, err := zip.Write(read(w.T, statePath(w)))
		w.Must(err)
		w.Must(zip.Close())
		for name, data := range map[string][]byte{
			"state.db.gz": packed.Bytes(), "state.key": []byte(passtest.Key + "\n"), "dump.json": dumpOf(w, w.State()),
		} {
			w.Must(os.WriteFile(filepath.Join(*generate, name), data, 0o644))
		}
		_, err = w.State().Backup(w.Context(), filepath.Join(*generate, "state.backup"))
		w.Must(err)
		_, err = store.Restore(w.Context(), inS3(w), store.RestoreOptions{File: filepath.Join(*generate, "state.backup")})
		w.Must(err)
		objects := map[string][]byte{}
		for _, key := range w.AWS.Keys("states") {
			o, _ := w.AWS.Object("states", key)
			objects[key] = o.Body
		}
		data, err := json.MarshalIndent(objects, "", " ")
		w.Must(err)
		w.Must(os.WriteFile(filepath.Join(*generate, "objects.json"), append(data, '\n'), 0o644))
	})
}
