package customres

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

type requestType string

const (
	create requestType = "Create"
	update requestType = "Update"
	remove requestType = "Delete"
)

// CloudFormation's limits on a response.
const (
	maxResponse = 4096
	maxID       = 1024
)

// message is one request to a provider.
type message struct {
	Type requestType `json:"type"`
	// ID is the RequestId, which a resend keeps.
	ID  string          `json:"id"`
	To  instance        `json:"to"`
	Old json.RawMessage `json:"old,omitempty"`
	// Undo marks the swapped Update that follows a failed one.
	Undo    bool          `json:"undo,omitempty"`
	Timeout time.Duration `json:"timeout"`
	Mailbox mailbox       `json:"mailbox"`
	// Sent is zero until the request is known to have been accepted.
	Sent time.Time `json:"sent,omitzero"`
}

// mailbox is where a response arrives.
type mailbox struct {
	Bucket string `json:"bucket"`
	Key    string `json:"key"`
}

func (m message) describe() string {
	switch {
	case m.Undo:
		return "the Update to undo that"
	case m.Type == remove:
		return "Delete of " + m.To.ID
	}
	return string(m.Type)
}

// urlLife leaves room for a late answer, within what S3 allows.
func (m message) urlLife() time.Duration { return min(m.Timeout+2*time.Hour, 7*24*time.Hour) }

type event struct {
	RequestType           requestType
	ServiceToken          string `json:",omitempty"`
	ResponseURL           string `json:",omitempty"`
	StackID               string `json:"StackId,omitempty"`
	RequestID             string `json:"RequestId"`
	LogicalResourceID     string `json:"LogicalResourceId,omitempty"`
	PhysicalResourceID    string `json:"PhysicalResourceId,omitempty"`
	ResourceType          string
	ResourceProperties    json.RawMessage
	OldResourceProperties json.RawMessage `json:",omitempty"`
}

func (m message) event(stackID, responseURL string) []byte {
	e := event{RequestType: m.Type, RequestID: m.ID, ResourceType: m.To.Type, ResourceProperties: m.To.Sent, OldResourceProperties: m.Old}
	if m.To.Mode == Direct {
		e.ServiceToken, e.ResponseURL, e.StackID = m.To.Token, responseURL, stackID
		e.LogicalResourceID, e.PhysicalResourceID = m.To.logicalID(), m.To.ID
	} else if m.Old == nil {
		e.OldResourceProperties = m.To.Sent
	}
	return encode(e)
}

type response struct {
	Status, Reason     string
	PhysicalResourceID string `json:"PhysicalResourceId"`
	StackID            string `json:"StackId"`
	RequestID          string `json:"RequestId"`
	LogicalResourceID  string `json:"LogicalResourceId"`
	NoEcho             json.RawMessage
	Data               map[string]json.RawMessage
}

// answer is what came of a message.
type answer struct {
	// problem is empty on success. It reads on from the name of the request.
	problem string
	// refused says that the provider was never reached, and silent that it did not answer in time.
	refused, silent bool
	// delivered says that a response lies in the mailbox.
	delivered bool
	// made says that the provider claimed success, even if its answer is of no use.
	made   bool
	id     string
	data   map[string]json.RawMessage
	noEcho bool
}

func (a answer) ok() bool { return a.problem == "" }

// signature matches the query of a presigned URL, which providers like to quote.
var signature = regexp.MustCompile(`(?i)\?[^\s"']*X-Amz-[^\s"']*`)

func unsigned(text string) string { return signature.ReplaceAllString(text, "") }

// read judges a response. It never quotes one, since it may hold secrets.
func (m message) read(body []byte, stackID string) answer {
	var r response
	// A field of the wrong type leaves the others decoded, and the id of what was made must not be lost.
	err := json.Unmarshal(body, &r)
	mistyped, _ := errors.AsType[*json.UnmarshalTypeError](err)
	if err != nil && (mistyped == nil || mistyped.Field == "") {
		return answer{problem: "got an answer that is not a JSON object with a Status, and with a map as any Data"}
	}
	a := answer{id: r.PhysicalResourceID, data: map[string]json.RawMessage{}, noEcho: strings.EqualFold(strings.Trim(string(r.NoEcho), `"`), "true")}
	for key, data := range r.Data {
		a.data[key] = encode(data)
	}
	direct := m.To.Mode == Direct
	a.made = r.Status == "SUCCESS"
	switch {
	case direct && (r.RequestID != m.ID || r.StackID != stackID || r.LogicalResourceID != m.To.logicalID()):
		a.id, a.problem = "", "got an answer whose RequestId, StackId or LogicalResourceId is not the request's"
	case len(a.id) > maxID:
		a.id, a.problem = "", fmt.Sprintf("got a PhysicalResourceId of over %d bytes", maxID)
	case r.Status == "FAILED", r.Status == "FAILURE" && !direct:
		a.problem, r.Reason = "failed: "+unsigned(cmp.Or(r.Reason, "the provider gave no Reason")), ""
	case mistyped != nil:
		a.problem = "got an answer whose " + mistyped.Field + " is of the wrong type"
	case r.Status != "SUCCESS":
		a.problem = "got an answer whose Status is neither SUCCESS nor FAILED"
	case direct && a.id == "":
		a.problem = "got an answer with no PhysicalResourceId"
	case direct && len(body) > maxResponse:
		a.problem = fmt.Sprintf("got an answer of %d bytes, and CloudFormation's limit is %d", len(body), maxResponse)
	}
	if !a.ok() && r.Reason != "" {
		a.problem += "; its Reason: " + unsigned(r.Reason)
	}
	return a
}

const tryInvoke = `See the provider's logs. If its handler returns its answer, and sends none to ResponseURL, set mode = "invoke"`

func (m message) silence() answer {
	a := answer{silent: true, problem: fmt.Sprintf("got no answer within the timeout of %s\n", m.Timeout)}
	if m.To.Mode == Direct {
		a.problem += tryInvoke
	} else {
		a.problem += `With mode = "invoke" the handler must return its answer. See its logs, or raise timeouts`
	}
	return a
}

func lines(texts []string) string { return strings.Join(texts, "\n") }
