package awsfake

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
)

// APIError is an error reply. A Hook may return one.
type APIError struct {
	Status        int
	Code, Message string
}

func (e *APIError) Error() string { return e.Code + ": " + e.Message }

func refusal(status int, code, format string, args ...any) error {
	return &APIError{status, code, fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error {
	return refusal(400, "ValidationError", format, args...)
}

func constraint(field, value, rule string) error {
	return invalid("1 validation error detected: Value '%s' at '%s' failed to satisfy constraint: Member must %s", value, field, rule)
}

func asAPIError(err error) *APIError {
	if known := (*APIError)(nil); errors.As(err, &known) {
		return known
	}
	return &APIError{500, "InternalFailure", err.Error()}
}

// reasonOf words an error as a status reason.
func reasonOf(err error) string { return asAPIError(err).Message }

type request struct {
	Call
	http      *http.Request
	body      []byte
	form      form
	accessKey string
	reply     *httptest.ResponseRecorder
	unlocked  func() // the rest of the action, which needs the lock released
}

func readRequest(r *http.Request) (*request, error) {
	q := &request{http: r, reply: httptest.NewRecorder()}
	if r.Body != nil {
		var err error
		q.body, err = io.ReadAll(r.Body)
		if err := errors.Join(err, r.Body.Close()); err != nil {
			return nil, err
		}
	}
	q.RequestBytes = len(q.body)
	q.readScope()
	switch {
	case q.Service == "s3":
		q.readS3()
	case q.Service == "lambda":
		q.readLambda()
	case q.isJSON():
		_, q.Action, _ = strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	default:
		values, err := url.ParseQuery(string(q.body))
		if err != nil {
			return nil, err
		}
		q.form = form{values}
		q.Action = values.Get("Action")
		q.Target = values.Get("TopicArn")
		q.Stack = nameIn(cmp.Or(values.Get("StackName"), values.Get("StackSetName")))
		q.Token = cmp.Or(values.Get("ClientRequestToken"), values.Get("ClientToken"), values.Get("OperationId"))
	}
	return q, nil
}

// readScope reads "key/date/region/service/aws4_request".
func (q *request) readScope() {
	_, scope, signed := strings.Cut(q.http.Header.Get("Authorization"), "Credential=")
	if !signed {
		scope = q.http.URL.Query().Get("X-Amz-Credential")
	}
	if parts := strings.Split(scope, "/"); len(parts) >= 5 {
		q.accessKey, q.Region, q.Service = parts[0], parts[2], parts[3]
		return
	}
	q.Service, q.Anonymous = "s3", true
}

// nameIn takes the name out of a stack id.
func nameIn(nameOrID string) string {
	if parts := strings.Split(nameOrID, "/"); len(parts) == 3 {
		return parts[1]
	}
	return nameOrID
}

func (q *request) isJSON() bool {
	return q.Service == "lambda" || q.http.Header.Get("X-Amz-Target") != ""
}

// replyXML answers in the query protocol.
func (q *request) replyXML(result any) error {
	q.reply.Header().Set("Content-Type", "text/xml")
	q.reply.Body.WriteString("<" + q.Action + "Response>")
	err := xml.NewEncoder(q.reply).EncodeElement(result, xml.StartElement{Name: xml.Name{Local: q.Action + "Result"}})
	q.reply.Body.WriteString("</" + q.Action + "Response>")
	return err
}

func (q *request) replyEmpty() error { return q.replyXML(struct{}{}) }

func (q *request) replyJSON(result any) error {
	q.reply.Header().Set("Content-Type", "application/x-amz-json-1.1")
	return json.NewEncoder(q.reply).Encode(result)
}

// fail replaces the reply with an error in the service's protocol.
func (q *request) fail(e *APIError) {
	region := q.reply.Header().Get(bucketRegionHeader)
	q.reply = httptest.NewRecorder()
	if region != "" {
		q.reply.Header().Set(bucketRegionHeader, region)
	}
	q.reply.WriteHeader(e.Status)
	if q.http.Method != http.MethodHead {
		q.reply.Body.WriteString(q.errorBody(e))
	}
	q.Status, q.Code, q.ResponseBytes = e.Status, e.Code, q.reply.Body.Len()
}

func (q *request) errorBody(e *APIError) string {
	if q.isJSON() {
		body, _ := json.Marshal(map[string]string{"__type": e.Code, "message": e.Message}) // strings always encode
		return string(body)
	}
	var message strings.Builder
	_ = xml.EscapeText(&message, []byte(e.Message)) // a Builder cannot fail
	body := "<Error><Code>" + e.Code + "</Code><Message>" + message.String() + "</Message></Error>"
	if q.Service == "s3" {
		return body
	}
	return "<ErrorResponse>" + body + "</ErrorResponse>"
}

// form is the input of a query-protocol call.
type form struct{ url.Values }

func (f form) flag(name string) bool { return f.Get(name) == "true" }

func (f form) number(name string) int {
	n, _ := strconv.Atoi(f.Get(name)) // absent is zero
	return n
}

// sent tells an empty list, which arrives as "Name=", from an omitted one.
func (f form) sent(name string) bool {
	for key := range f.Values {
		if key == name || strings.HasPrefix(key, name+".") {
			return true
		}
	}
	return false
}

// members returns the prefix of each item of a list, found by a field that
// every item has.
func (f form) members(name, field string) []string {
	var prefixes []string
	for i := 1; ; i++ {
		prefix := name + ".member." + strconv.Itoa(i)
		if !f.Has(prefix + field) {
			return prefixes
		}
		prefixes = append(prefixes, prefix)
	}
}

func (f form) list(name string) []string {
	items := f.members(name, "")
	for i, key := range items {
		items[i] = f.Get(key)
	}
	return items
}

// page returns the part of items that the request's NextToken asks for.
func page[T any](s *Server, q *request, items []T) (part []T, next string) {
	start := min(max(0, q.form.number("NextToken")), len(items))
	end := start + s.pageSize()
	if end >= len(items) {
		return items[start:], ""
	}
	return items[start:end], strconv.Itoa(end)
}
