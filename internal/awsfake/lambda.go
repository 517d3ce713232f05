package awsfake

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Function is a Lambda function's code. It runs with no lock held, so it may
// use the Server or block. An error or a panic is a crash.
type Function func(ctx context.Context, payload []byte) ([]byte, error)

// Message is what was published to a topic.
type Message struct{ Subject, Message string }

type topic struct {
	functions []string
	messages  []Message
}

const (
	eventAttempts   = 3
	maxEventPayload = 1 << 20
	maxCallPayload  = 6 << 20
	maxMessage      = 256 << 10
)

// SetFunction makes or replaces a function, which also answers for its
// versions and aliases. nil deletes it.
func (s *Server) SetFunction(arn string, code Function) {
	defer s.lock()()
	s.functions[arn] = code
}

// Subscribe makes a topic if need be, and delivers its messages to the functions.
func (s *Server) Subscribe(topicARN string, functionARNs ...string) {
	defer s.lock()()
	t := cmp.Or(s.topics[topicARN], &topic{})
	t.functions = append(t.functions, functionARNs...)
	s.topics[topicARN] = t
}

// Messages returns what was published to a topic, oldest first.
func (s *Server) Messages(topicARN string) []Message {
	defer s.lock()()
	if t := s.topics[topicARN]; t != nil {
		return slices.Clone(t.messages)
	}
	return nil
}

// function returns nil for one that is missing or in another region.
func (rg *region) function(nameOrARN string) Function {
	if !strings.HasPrefix(nameOrARN, "arn:") {
		nameOrARN = rg.arn("lambda", "function:"+nameOrARN)
	}
	parts := strings.Split(nameOrARN, ":")
	if len(parts) < 7 || parts[3] != rg.name {
		return nil
	}
	if code := rg.server.functions[nameOrARN]; code != nil {
		return code
	}
	return rg.server.functions[strings.Join(parts[:7], ":")]
}

// topic returns nil for one that is missing or in another region.
func (rg *region) topic(arn string) *topic {
	if !strings.Contains(arn, ":sns:"+rg.name+":") {
		return nil
	}
	return rg.server.topics[arn]
}

func (q *request) readLambda() {
	path, invoke := strings.CutSuffix(q.http.URL.Path, "/invocations")
	_, q.Target, _ = strings.Cut(path, "/functions/")
	if invoke {
		q.Action = "Invoke"
	}
}

func (rg *region) invoke(q *request) error {
	code, async := rg.function(q.Target), q.http.Header.Get("X-Amz-Invocation-Type") == "Event"
	switch {
	case code == nil:
		return refusal(404, "ResourceNotFoundException", "Function not found: %s", q.Target)
	case len(q.body) > maxCallPayload, async && len(q.body) > maxEventPayload:
		return refusal(413, "RequestTooLargeException", "Request is too large for the InvokeFunction operation")
	case len(q.body) > 0 && !json.Valid(q.body):
		return refusal(400, "InvalidRequestContentException", "Could not parse request body into json")
	case async:
		q.reply.WriteHeader(http.StatusAccepted)
		go code.event(q.body)
	default:
		q.unlocked = func() { code.answer(q) }
	}
	return nil
}

// answer lets the function run on after its caller has given up, as Lambda does.
func (f Function) answer(q *request) {
	var result []byte
	var err error
	ctx, done := q.http.Context(), make(chan struct{})
	go func() {
		defer close(done)
		result, err = f.call(context.WithoutCancel(ctx), q.body)
	}()
	select {
	case <-ctx.Done():
		return
	case <-done:
	}
	if err != nil {
		q.reply.Header().Set("X-Amz-Function-Error", "Unhandled")
		result = encode(map[string]string{"errorMessage": err.Error(), "errorType": "Error"})
	}
	q.ResponseBytes, _ = q.reply.Write(result) // a recorder cannot fail
}

func (f Function) call(ctx context.Context, payload []byte) (result []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return f(ctx, payload)
}

// event retries at once, since a goroutine that sleeps would outlive its test.
func (f Function) event(payload []byte) {
	for range eventAttempts {
		if _, err := f.call(context.Background(), payload); err == nil {
			return
		}
	}
}

func (rg *region) publishMessage(q *request) error {
	m := Message{q.form.Get("Subject"), q.form.Get("Message")}
	switch {
	case rg.topic(q.Target) == nil:
		return refusal(404, "NotFound", "Topic does not exist")
	case m.Message == "" || len(m.Message) > maxMessage:
		return refusal(400, "InvalidParameter", "Invalid parameter: Message is empty or too long")
	}
	return q.replyXML(struct{ MessageId string }{rg.notify(q.Target, m)})
}

// notify publishes to a topic that exists, and returns the message's id.
func (rg *region) notify(arn string, m Message) string {
	type notification struct{ Type, MessageId, TopicArn, Subject, Message string }
	type record struct {
		EventSource, EventVersion string
		Sns                       notification
	}
	t, id := rg.topic(arn), rg.server.uuid()
	t.messages = append(t.messages, m)
	payload := encode(map[string][]record{"Records": {{"aws:sns", "1.0", notification{"Notification", id, arn, m.Subject, m.Message}}}})
	for _, name := range t.functions {
		if code := rg.function(name); code != nil {
			go code.event(payload)
		}
	}
	return id
}

// encode is for values made of strings, which always encode.
func encode[T any](v T) []byte {
	body, err := json.Marshal(v)
	must(err)
	return body
}
