package awsfake

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	responseBucket = "cloudformation-custom-resource-response"
	maxResponse    = 4096
	maxPhysicalID  = 1024
)

type customRequest struct {
	RequestType, ServiceToken, ResponseURL              string
	StackId, RequestId, LogicalResourceId, ResourceType string
	PhysicalResourceId                                  string `json:",omitempty"`
	ResourceProperties                                  json.RawMessage
	OldResourceProperties                               json.RawMessage `json:",omitempty"`
}

type customResponse struct {
	Status, Reason, PhysicalResourceId    string
	StackId, RequestId, LogicalResourceId string
	NoEcho                                bool
	Data                                  map[string]json.RawMessage
}

func isCustom(resourceType string) bool {
	return resourceType == "AWS::CloudFormation::CustomResource" || strings.HasPrefix(resourceType, "Custom::")
}

func (r resource) token() string { return r.Properties["ServiceToken"] }

// serves reports whether a resource has a provider that the double can reach.
func (rg *region) serves(r resource) bool {
	token := r.token()
	return isCustom(r.Type) && strings.HasPrefix(token, "arn:") && (rg.function(token) != nil || rg.topic(token) != nil)
}

func (r resource) serviceTimeout() (time.Duration, error) {
	seconds, err := strconv.Atoi(cmp.Or(r.Properties["ServiceTimeout"], "3600"))
	if err != nil || seconds < 1 || seconds > 14400 {
		return 0, invalid("ServiceTimeout must be an integer between 1 and 14400 seconds")
	}
	return time.Duration(seconds) * time.Second, nil
}

// provisionCustom sends a Create or an Update.
func (r *run) provisionCustom(old, next resource, done func(resource, error)) {
	st := r.stack
	_, err := next.serviceTimeout()
	switch {
	case err != nil:
		done(next, err)
	case !old.made():
		next.served = true
		st.ask("Create", next, "", func(answered resource, err error) {
			st.record(answered, "CREATE_IN_PROGRESS", "Resource creation Initiated")
			done(answered, err)
		})
	case old.token() != next.token():
		done(next, invalid("Modifying service token is not allowed."))
	case old.Type != next.Type:
		done(next, invalid("Update of resource type is not permitted."))
	case old.document == next.document && old.Status != "UPDATE_FAILED":
		next.served, next.data = old.served, old.data
		done(next, nil)
	default:
		next.served = true
		r.updates = append(r.updates, next)
		st.ask("Update", next, old.document, done)
	}
}

// undo sends the swapped Update for each one that a rollback takes back. A
// replacement needs none, as its old resource is still there.
func (r *run) undo(done func(error)) {
	inTurn(r.children, (*run).undo, func(err error) {
		if err != nil {
			done(err)
			return
		}
		inTurn(r.updates, r.undoUpdate, done)
	})
}

func (r *run) undoUpdate(sent resource, done func(error)) {
	st, old := r.stack, r.old.resources[sent.id]
	if st.resources[sent.id].PhysicalID != old.PhysicalID {
		done(nil)
		return
	}
	st.ask("Update", old, sent.document, func(answered resource, err error) {
		if err != nil {
			st.record(st.resources[sent.id], "UPDATE_FAILED", reasonOf(err))
			done(invalid("%s", failedTo("update", sent.id)))
			return
		}
		r.old.resources[sent.id] = answered
		done(nil)
	})
}

// inTurn does one item after another, and stops at an error.
func inTurn[T any](items []T, do func(T, func(error)), done func(error)) {
	if len(items) == 0 {
		done(nil)
		return
	}
	do(items[0], func(err error) {
		if err != nil {
			done(err)
			return
		}
		inTurn(items[1:], do, done)
	})
}

// ask sends a request, and calls done with the resource as the response leaves it.
func (st *stack) ask(verb string, r resource, oldDocument string, done func(resource, error)) {
	s, root := st.region.server, st.root()
	id, epoch := s.uuid(), root.epoch
	q := customRequest{
		RequestType: verb, ServiceToken: r.token(), ResponseURL: s.address + "/" + responseBucket + "/" + id,
		StackId: st.id, RequestId: id, LogicalResourceId: r.id, ResourceType: r.Type,
		ResourceProperties: json.RawMessage(r.document), OldResourceProperties: json.RawMessage(oldDocument),
	}
	if verb != "Create" {
		q.PhysicalResourceId = r.PhysicalID
	}
	finish := func(r resource, err error) {
		delete(s.awaited, id)
		s.clock.cancel(id)
		if root.epoch == epoch {
			done(r, err)
		}
	}
	s.awaited[id] = func(body []byte) { finish(q.read(r, body)) }
	// This step may be running late, and the provider hears of it only now.
	timeout, _ := r.serviceTimeout() // checked before the first request
	s.clock.named(id, time.Since(s.clock.now)+timeout, func() {
		finish(r, invalid("CloudFormation did not receive a response from your Custom Resource. Please check your logs for requestId [%s].", id))
	})
	if code := st.region.function(q.ServiceToken); code != nil {
		go code.event(encode(q))
	} else if st.region.topic(q.ServiceToken) != nil {
		st.region.notify(q.ServiceToken, Message{"AWS CloudFormation custom resource request", string(encode(q))})
	}
}

func (q customRequest) read(r resource, body []byte) (resource, error) {
	var a customResponse
	switch {
	case len(body) > maxResponse:
		return r, invalid("Response object is too long.")
	case json.Unmarshal(body, &a) != nil || a.Status != "SUCCESS" && a.Status != "FAILED":
		return r, invalid("Invalid Response object")
	case a.StackId != q.StackId || a.RequestId != q.RequestId || a.LogicalResourceId != q.LogicalResourceId:
		return r, invalid("Invalid Response object: StackId, RequestId and LogicalResourceId must be those of the request")
	case a.PhysicalResourceId == "" || len(a.PhysicalResourceId) > maxPhysicalID:
		return r, invalid("Invalid PhysicalResourceId")
	}
	r.PhysicalID, r.data = a.PhysicalResourceId, map[string]string{}
	if a.Status == "FAILED" {
		return r, invalid("Received response status [FAILED] from custom resource. Message returned: %s (RequestId: %s)", a.Reason, q.RequestId)
	}
	for key, raw := range a.Data {
		var content string
		if json.Unmarshal(raw, &content) != nil {
			content = string(raw)
		}
		r.data[key] = content
	}
	return r, nil
}

// takeResponse accepts a late or second response, as a bucket would, and ignores it.
func (s *Server) takeResponse(q *request) error {
	if q.http.Method != http.MethodPut || q.http.Header.Get("Content-Type") != "" {
		return errSignature
	}
	if deliver := s.awaited[q.Key]; deliver != nil {
		deliver(q.body)
	}
	return nil
}
