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
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

var generate = flag.String("generate", "", "write a state, its key, a backup and a dump into this new directory")

const config = `variable "password" {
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
}`

const provider = "arn:aws:lambda:us-east-1:123456789012:function:provider"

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
	w.Config(config)
	w.Put("app.yaml", app)
	w.Put("child.yaml", topic(1))
	w.Put("fixed.yaml", topic(1))
	publish(w, 1)
}

func publish(w *passtest.World, edition int) {
	w.Put("fn.zip", fmt.Sprint("code ", edition))
	w.Put("back.yaml", topic(edition))
	w.Put("held.yaml", topic(edition))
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

	apply := (*reconcile.Engine).Apply
	first := []string{"stack.app", "stack.back", "stack.held", "stack.paused", "stack_set.fleet", "custom_resource.thing"}
	created := w.Pass(apply, only(first...))
	for _, address := range first {
		created.Want(address, reconcile.Converged, store.Create)
	}
	publish(w, 2)
	updated := w.Pass(apply, only(first...))
	updated.Want("stack.app", reconcile.Converged, store.Update)
	updated.Want("stack.held", reconcile.Held, store.Update)
	w.Rollback("stack.back").Want("stack.back", reconcile.Converged, store.Update)
	w.Must(w.State().Steer(w.Context(), w.Records("stack.paused")[0].Key, func(c *store.Control) { c.Paused = true }))

	ctx, cancel := context.WithTimeout(w.Context(), 20*time.Second)
	defer cancel()
	if _, err := w.Try(ctx, apply, only("stack.pending")); w.Records("stack.pending")[0].Pending == nil {
		w.Fatalf("the interrupted pass left no journal: %v", err)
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

// TestGenerate is for a new format. It refuses to replace a stored one, which would prove nothing.
func TestGenerate(t *testing.T) {
	if *generate == "" {
		t.Skip("it runs only with -generate")
	}
	must(t, os.Mkdir(*generate, 0o755))
	passtest.Run(t, func(w *passtest.World) {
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
	})
}
