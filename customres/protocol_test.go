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
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/google/go-cmp/cmp"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
)

const (
	thing       = "custom_resource.thing"
	thingARN    = "arn:aws:lambda:us-east-1:123456789012:function:thing"
	isConverged = reconcile.Converged
	isFailed    = reconcile.Failed
)

// namer is a provider built on aws-lambda-go. Its id follows the property Name.
type namer struct {
	mu    sync.Mutex
	seen  []string
	delay time.Duration
}

func installNamer(w *passtest.World, arns ...string) *namer {
	before := http.DefaultClient.Transport
	http.DefaultClient.Transport = w.AWS
	w.Cleanup(func() { http.DefaultClient.Transport = before })
	w.AWS.CreateBucket("art", awsfake.Bucket{DenyList: true})
	n := &namer{}
	for _, arn := range append(arns, thingARN) {
		w.AWS.SetFunction(arn, func(ctx context.Context, payload []byte) ([]byte, error) {
			var event cfn.Event
			if err := json.Unmarshal(payload, &event); err != nil {
				return nil, err
			}
			_, err := cfn.LambdaWrap(n.handle)(ctx, event)
			return nil, err
		})
	}
	return n
}

func (n *namer) handle(_ context.Context, e cfn.Event) (string, map[string]any, error) {
	p := e.ResourceProperties
	n.mu.Lock()
	n.seen = append(n.seen, fmt.Sprintf("%s %s %v/%#v<%v", e.RequestType, e.PhysicalResourceID, p["Name"], p["Size"], e.OldResourceProperties["Size"]))
	delay := n.delay
	n.mu.Unlock()
	time.Sleep(delay)
	id := fmt.Sprint("id-", p["Name"])
	if p["Size"] == "13" && e.RequestType != cfn.RequestDelete {
		return id, nil, errors.New("unlucky")
	}
	return id, map[string]any{"Size.Now": p["Size"]}, nil
}

func (n *namer) want(w *passtest.World, events ...string) {
	w.Helper()
	n.mu.Lock()
	defer n.mu.Unlock()
	if diff := cmp.Diff(events, n.seen); diff != "" {
		w.Fatal(diff)
	}
	n.seen = nil
}

func declare(w *passtest.World, mode, name string, size int, more ...string) {
	w.Config(fmt.Sprintf(`defaults { service_token = %q }
custom_resource "thing" {
  mode                = %q
  artifact_bucket     = "art"
  attributes          = ["Size.Now"]
  resource_properties = { Name = %q, Size = %d }
  %s
}`, thingARN, mode, name, size, strings.Join(more, "\n")))
}

func TestLateAnswerIsTakenIn(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		n := installNamer(w)
		n.delay = 20 * time.Minute
		declare(w, "direct", "a", 1)
		w.Apply().Want(thing, isFailed, "create")
		time.Sleep(10 * time.Minute)
		if id := w.Apply().Want(thing, isConverged, "update", "after the timeout").Values.Fields["id"].Text(); id != "id-a" {
			w.Fatalf("the id is %q", id)
		}
		n.want(w, `Create  a/"1"<<nil>`)
	})
}

func TestNewProviderNeverDeletesTheCurrentID(t *testing.T) {
	passtest.Run(t, func(w *passtest.World) {
		n := installNamer(w, thingARN+"2")
		declare(w, "direct", "a", 1)
		w.Apply()
		declare(w, "direct", "a", 1, `service_token = "`+thingARN+`2"`)
		w.Apply().Want(thing, isConverged, "update")
		declare(w, "direct", "b", 1)
		w.Apply().Want(thing, isConverged, "update")
		n.want(w, `Create  a/"1"<<nil>`, `Create  a/"1"<<nil>`, `Create  b/"1"<<nil>`, `Delete id-a a/"1"<<nil>`)
	})
	passtest.Run(t, func(w *passtest.World) {
		installNamer(w, thingARN+"2")
		declare(w, "stack", "a", 1)
		w.Apply()
		declare(w, "stack", "b", 1, `service_token = "`+thingARN+`2"`)
		w.Apply().Want(thing, isFailed, "update", "--force")
		w.Force().Want(thing, isConverged, "update")
	})
}

func TestCleanUpSurvivesACrashAtEveryCall(t *testing.T) {
	for at, crashed := 1, true; crashed; at++ {
		passtest.Run(t, func(w *passtest.World) {
			n := installNamer(w)
			declare(w, "direct", "a", 1)
			w.Apply()
			n.seen = nil
			declare(w, "direct", "b", 2)
			ctx, crash := context.WithCancel(w.Context())
			defer crash()
			var mu sync.Mutex
			calls := 0
			w.AWS.SetHooks(nil, func(c awsfake.Call) error {
				mu.Lock()
				defer mu.Unlock()
				if c.Action != "PutObject" {
					if calls++; calls == at {
						crash()
					}
				}
				return nil
			})
			_, _ = w.Try(ctx, (*reconcile.Engine).Apply, reconcile.Pass{})
			crashed = ctx.Err() != nil
			time.Sleep(time.Minute)
			w.Apply()
			n.want(w, `Update id-a b/"2"<1`, `Delete id-a a/"1"<<nil>`)
			if id := w.Records()[0].ID; id != "id-b" || len(w.AWS.Keys("art")) != 0 {
				w.Fatalf("after a crash at call %d the id is %q, and the bucket holds %v", at, id, w.AWS.Keys("art"))
			}
		})
	}
}
