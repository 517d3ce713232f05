package customres_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/google/go-cmp/cmp"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
)

const (
	function = "arn:aws:lambda:us-east-1:123456789012:function:provider"
	topic    = "arn:aws:sns:us-east-1:123456789012:requests"
	address  = "custom_resource.it"
)

// world has a provider built on aws-lambda-go, and a bucket for its responses.
type world struct {
	*passtest.World
	mode string

	mu      sync.Mutex
	events  []cfn.Event
	checked int
}

func run(t *testing.T, mode string, test func(*world)) {
	t.Helper()
	t.Run(mode, func(t *testing.T) {
		passtest.Run(t, func(base *passtest.World) {
			w := &world{World: base, mode: mode}
			http.DefaultClient.Transport = w.AWS
			defer func() { http.DefaultClient.Transport = nil }()
			w.AWS.SetOperationTime(operationTime)
			w.AWS.CreateBucket("mail", awsfake.Bucket{DenyAnonymous: true})
			w.AWS.SetFunction(function, lambda.NewHandler(cfn.LambdaWrap(w.handle)).Invoke)
			test(w)
		})
	})
}

// handle names the resource after Name, and fails if Size starts with "bad".
func (w *world) handle(_ context.Context, e cfn.Event) (string, map[string]any, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.events = append(w.events, e)
	name, size := e.ResourceProperties["Name"].(string), e.ResourceProperties["Size"].(string)
	if strings.HasPrefix(size, "bad") && e.RequestType != cfn.RequestDelete {
		return name, nil, errors.New("cannot be " + size)
	}
	return name, map[string]any{"the.size-now": size}, nil
}

// declare writes the config. size is an expression.
func (w *world) declare(token, name, size string) {
	w.Config(fmt.Sprintf(`variable "size" {
  default   = "bad-canary"
  sensitive = true
}
custom_resource "it" {
  mode                = %q
  service_token       = %q
  resource_type       = "Thing"
  artifact_bucket     = "mail"
  attributes          = ["the.size-now"]
  timeouts            = { create = "5m", update = "5m", delete = "5m" }
  resource_properties = {
    Name = %q
    Size = %s
    Deep = { On = true, List = [1000000, 1.5, { Text = "$${a} <b>" }], None = [] }
  }
}`, w.mode, token, name, size))
}

// saw checks the events since the last check, each as "Type id size<old size".
func (w *world) saw(want ...string) {
	w.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	var got []string
	for _, e := range w.events[w.checked:] {
		line := fmt.Sprintf("%s %s %s", e.RequestType, e.PhysicalResourceID, e.ResourceProperties["Size"])
		if e.OldResourceProperties != nil {
			line += fmt.Sprint("<", e.OldResourceProperties["Size"])
		}
		got = append(got, line)
	}
	w.checked = len(w.events)
	if diff := cmp.Diff(want, got); diff != "" {
		w.Fatalf("events (-want +got):\n%s", diff)
	}
}

// holds checks the stored id and Data.
func (w *world) holds(id, size string) {
	w.Helper()
	values := w.Records(address)[0].Values
	if gotID, gotSize := values.Fields["id"].Text(), values.Outputs["the.size-now"].Text(); gotID != id || gotSize != size {
		w.Fatalf("the record has id %q and size %q, want %q and %q", gotID, gotSize, id, size)
	}
}

// echo is a handler for invoke mode that returns its properties.
func echo(_ context.Context, payload []byte) ([]byte, error) {
	var e struct{ ResourceProperties json.RawMessage }
	err := json.Unmarshal(payload, &e)
	return fmt.Appendf(nil, `{"Status": "SUCCESS", "Data": %s}`, e.ResourceProperties), err
}
