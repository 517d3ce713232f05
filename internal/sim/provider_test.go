package sim

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"

	"github.com/restack/restack/internal/awsfake"
)

// A custom resource's properties change, and some changes replace it.
var _ = register(func(w *world) feature {
	if !w.oneIn(3) {
		return feature{}
	}
	const function = "arn:aws:lambda:us-east-1:123456789012:function:provider"
	p := &provider{w: w, held: map[string]string{}, answered: map[string]bool{}}
	mode := pick(w, "stack", "direct", "invoke")
	w.aws.CreateBucket("responses", awsfake.Bucket{DenyList: true})
	w.aws.SetFunction(function, p.handle)
	w.blocks = append(w.blocks, fmt.Sprintf(`variable "thing" {}
custom_resource "thing" {
  mode                = %q
  service_token       = %q
  artifact_bucket     = "responses"
  resource_properties = { Value = var.thing }
}`, mode, function))
	set := func(value string) {
		w.logf("the custom resource's value is %s", value)
		w.vars["thing"] = value
	}
	set("a1")
	return feature{
		moves: []move{{3, func() { set(pick(w, "a1", "a2", "b1", "b2")) }}},
		check: func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			if value := w.vars["thing"]; !maps.Equal(p.held, map[string]string{idOf(value, mode == "invoke"): value}) {
				w.failf("the provider holds %v, want only %s", p.held, value)
			}
		},
	}
})

// provider makes a new resource when the value's first letter changes, and ignores a RequestId that it has seen.
type provider struct {
	w        *world
	mu       sync.Mutex
	held     map[string]string
	answered map[string]bool
}

func idOf(value string, invoked bool) string {
	if invoked {
		return "only"
	}
	return value[:1]
}

func (p *provider) handle(ctx context.Context, payload []byte) ([]byte, error) {
	return p.w.answer(ctx, payload, func(e providerEvent) string {
		id := idOf(e.ResourceProperties.Value, e.ResponseURL == "")
		p.act(e.RequestType, e.RequestID, id, e.ResourceProperties.Value)
		return id
	})
}

type providerEvent struct {
	RequestType, RequestID, ResponseURL, StackID, LogicalResourceID, PhysicalResourceID string
	ResourceProperties                                                                  struct{ Value string }
}

// answer reports success, in any mode, with the id that act returns.
func (w *world) answer(ctx context.Context, payload []byte, act func(providerEvent) string) ([]byte, error) {
	var e providerEvent
	if err := json.Unmarshal(payload, &e); err != nil {
		return nil, err
	}
	id := act(e)
	answer := fmt.Sprintf(`{"Status": "SUCCESS", "PhysicalResourceId": %q, "RequestId": %q, "StackId": %q, "LogicalResourceId": %q}`, id, e.RequestID, e.StackID, e.LogicalResourceID)
	// A provider retries its PUT, which the faults reach too.
	for e.ResponseURL != "" {
		put, err := http.NewRequestWithContext(ctx, http.MethodPut, e.ResponseURL, strings.NewReader(answer))
		if err != nil {
			return nil, err
		}
		if response, err := w.aws.RoundTrip(put); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			break
		}
	}
	return []byte(answer), nil
}

func (p *provider) act(what, request, id, value string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.answered[request] {
		return
	}
	p.w.logf("the provider gets %s %s", what, value)
	switch p.answered[request] = true; {
	case what == "Delete":
		delete(p.held, id)
	case p.held[id] == value, what == "Create" && len(p.held) > 0:
		p.w.failf("the provider got %s %s under a second RequestId", what, value)
	default:
		p.held[id] = value
	}
}
