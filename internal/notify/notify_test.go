package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// world stands in for the network. The first part of a URL's path says how it answers.
type world struct {
	*testing.T
	state            *store.Store
	mu               sync.Mutex
	bodies, warnings []string
	tries            int
}

func inWorld(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		state, err := store.Open(t.Context(), store.Options{Path: filepath.Join(t.TempDir(), "state.db")})
		if err != nil {
			t.Fatal(err)
		}
		test(&world{T: t, state: state})
	})
}

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.HasPrefix(r.URL.Path, "/dead") {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tries++
	resp := &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: http.NoBody}
	switch r.URL.Path {
	case "/broken/hush":
		resp.StatusCode = http.StatusBadGateway
	case "/moved/hush":
		resp.StatusCode, resp.Header["Location"] = http.StatusTemporaryRedirect, []string{"http://127.0.0.2/ok"}
	default:
		body, _ := io.ReadAll(r.Body)
		w.bodies = append(w.bodies, string(body))
	}
	return resp, nil
}

func (w *world) notifier() *Notifier {
	client := &http.Client{Transport: w, CheckRedirect: sameOrigin}
	base := &aws.Config{HTTPClient: client, BaseEndpoint: aws.String("http://127.0.0.1"), Credentials: credentials.NewStaticCredentialsProvider("a", "b", "")}
	n := New(Options{State: w.state, Pool: awsclient.NewPool(awsclient.Options{Base: base}), Warn: func(err error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.warnings = append(w.warnings, err.Error())
	}})
	n.client = client
	return n
}

// apply is one process.
func (w *world) apply(targets []Target, results ...reconcile.Result) {
	n := w.notifier()
	for _, r := range results {
		n.Add(targets, r)
	}
	ctx, cancel := context.WithTimeout(w.Context(), 5*time.Second)
	defer cancel()
	n.Close(ctx)
}

func (w *world) expect(messages, warnings int) {
	w.Helper()
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.bodies) != messages || len(w.warnings) != warnings || strings.Contains(fmt.Sprint(w.bodies, w.warnings), "hush") {
		w.Fatalf("got %q and %q, want %d messages, %d warnings and no secret", w.bodies, w.warnings, messages, warnings)
	}
}

func hook(name, answer string) []Target {
	return []Target{{Name: name, URL: "http://127.0.0.1/" + answer + "/hush", On: Events(), Format: JSON}}
}

func failure(text string) reconcile.Result {
	return reconcile.Result{Address: "stack.a", Status: reconcile.Failed, Err: errors.New(text)}
}

func update(i int) reconcile.Result {
	return reconcile.Result{
		Address: fmt.Sprintf("stack.a[%d]", i), Status: reconcile.Converged,
		Values:  store.Values{Outputs: map[string]store.Value{"hush": {}}},
		History: []store.Entry{{Action: store.Update, Result: store.Succeeded, Token: "t"}},
	}
}

func TestOneMessageForEachEvent(t *testing.T) {
	inWorld(t, func(w *world) {
		for i := range 3 {
			w.apply(hook("a", "ok"), failure(fmt.Sprintf("denied, RequestID: X%d\ntry %[1]d", i)))
		}
		w.expect(1, 0)
		w.apply(hook("a", "ok"), reconcile.Result{Address: "stack.a", Status: reconcile.Converged})
		w.apply(hook("a", "ok"), failure("denied, RequestID: X9"))
		w.expect(2, 0)
		held := reconcile.Result{Address: "stack.a", Status: "held", Since: time.Now()}
		w.apply(hook("a", "ok"), held, held)
		w.apply(hook("a", "ok"), held)
		w.expect(3, 0)
		deaf := hook("b", "ok")
		deaf[0].On = []Event{Failed}
		w.apply(deaf, held, update(0))
		w.expect(3, 0)
	})
}

func TestIdlePollsLeaveTheStateAlone(t *testing.T) {
	inWorld(t, func(w *world) {
		n := w.notifier()
		for range 3 {
			n.Add(hook("a", "ok"), failure("no"))
			time.Sleep(time.Minute)
			if _, err := w.state.Mark(w.Context(), "notification.a stack.a", ""); err != nil {
				w.Fatal(err)
			}
		}
		w.expect(1, 0)
	})
}

func TestGathersAndIsNotDelayedByADeadTarget(t *testing.T) {
	inWorld(t, func(w *world) {
		n := w.notifier()
		for i := range 40 {
			n.Add(append(hook("dead", "dead"), hook("a", "ok")...), update(i))
			time.Sleep(1100 * time.Millisecond)
		}
		w.expect(1, 0)
		time.Sleep(time.Second)
		w.expect(2, 0)
		if got := strings.Count(w.bodies[0], `"address"`); got != 28 {
			w.Errorf("%d resources in the first 30 seconds, want 28", got)
		}
		n.Close(w.Context())
		w.expect(2, 2)
	})
}

func TestUndeliveredIsSentLater(t *testing.T) {
	for answer, tries := range map[string]int{"dead": 0, "broken": attempts, "moved": 1} {
		inWorld(t, func(w *world) {
			start := time.Now()
			w.apply(hook("a", answer), failure("no"))
			w.expect(0, 1)
			if took := time.Since(start); took > 5*time.Second || w.tries != tries {
				w.Errorf("%s: %d tries in %v, want %d", answer, w.tries, took, tries)
			}
			w.apply(hook("a", "ok"), failure("no"))
			w.expect(1, 1)
		})
	}
}

func TestTopic(t *testing.T) {
	inWorld(t, func(w *world) {
		const arn = "arn:aws:sns:eu-west-1:123456789012:ops.fifo"
		r := failure("no")
		r.Address = "stack." + strings.Repeat("é", 200)
		w.apply([]Target{{Name: "a", URL: arn, On: Events()}}, r)
		w.expect(1, 0)
		form, _ := url.ParseQuery(w.bodies[0])
		if s := form.Get("Subject"); form.Get("TopicArn") != arn || !form.Has("MessageGroupId") || s == "" || len(s) > 100 || strings.Contains(s, "é") {
			w.Errorf("published %v", form)
		}
	})
}

func TestSizesAndEscapes(t *testing.T) {
	var group []occurrence
	for range 500 {
		group = append(group, occurrences(failure("<!channel> & "+strings.Repeat("é", 9000)))...)
	}
	var got message
	body := newMessage(group).body(JSON)
	if err := json.Unmarshal(body, &got); err != nil || len(body) > maxBody || len(got.Resources) == 0 || len(got.Resources)+got.Omitted != 500 {
		t.Errorf("%d bytes, %d resources, %d omitted, %v", len(body), len(got.Resources), got.Omitted, err)
	}
	if text := newMessage(group).slackText(); len(text) > 4000 || !strings.Contains(text, "&lt;!channel&gt; &amp;") || !strings.HasSuffix(text, " more") {
		t.Errorf("got %s", text)
	}
}

func TestReasonsHoldNoValueButAHash(t *testing.T) {
	sum := "sha256:" + strings.Repeat("0a", 32)
	got := describe(reconcile.Result{}, store.Update, "", []store.Reason{{Input: "s3://b/k", To: sum}, {Input: "parameters.Url", From: "an output", To: sum + "!"}})
	if want := []store.Reason{{Input: "s3://b/k", To: sum}, {Input: "parameters.Url"}}; !slices.Equal(got.Reasons, want) {
		t.Errorf("got %v, want %v", got.Reasons, want)
	}
}

func TestWaitingIsToldOnceForEachRevision(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, digest := range []string{"a", "a", "b"} {
			time.Sleep(time.Hour)
			w.apply(hook("a", "ok"), reconcile.Result{Address: "stack.a", Status: reconcile.Waiting, Digest: digest, Since: time.Now(), Notes: []string{"closed until noon"}})
		}
		if w.expect(2, 0); !strings.Contains(w.bodies[0], `"event":"waiting"`) || !strings.Contains(w.bodies[0], "until noon") {
			w.Fatal(w.bodies[0])
		}
	})
}
