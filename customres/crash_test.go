package customres_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/passtest"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

const (
	crashFunction = "arn:aws:lambda:us-east-1:123456789012:function:"
	crashAddress  = "custom_resource.it"
)

type crashEvent struct {
	RequestType, RequestID, ResponseURL, StackID, LogicalResourceID, PhysicalResourceID, ServiceToken string
	ResourceProperties                                                                                struct{ Name, RestackTrigger string }
}

// crashWorld has the providers "one" and "two", which take the property Name as the id.
type crashWorld struct {
	*passtest.World
	mode string

	mu     sync.Mutex
	events []crashEvent
	delay  time.Duration
	spoil  func(answer string) string // for the next answer only
}

func crashRun(t *testing.T, name string, test func(*crashWorld)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		passtest.Run(t, func(base *passtest.World) {
			w := &crashWorld{World: base, mode: "direct"}
			defer time.Sleep(time.Hour) // providers must end inside the bubble
			w.AWS.CreateBucket("mail", awsfake.Bucket{})
			w.AWS.SetFunction(crashFunction+"one", w.handle)
			w.AWS.SetFunction(crashFunction+"two", w.handle)
			test(w)
		})
	})
}

func (w *crashWorld) handle(_ context.Context, payload []byte) ([]byte, error) {
	var e crashEvent
	if err := json.Unmarshal(payload, &e); err != nil {
		return nil, err
	}
	w.mu.Lock()
	delay, spoil := w.delay, w.spoil
	w.events, w.spoil = append(w.events, e), nil
	w.mu.Unlock()
	time.Sleep(delay)
	answer := fmt.Sprintf(`{"Status":"SUCCESS","RequestId":%q,"StackId":%q,"LogicalResourceId":%q,"PhysicalResourceId":%q,"Data":{"Name":%[4]q}}`,
		e.RequestID, e.StackID, e.LogicalResourceID, e.ResourceProperties.Name)
	if spoil != nil {
		answer = spoil(answer)
	}
	return nil, w.respond(e.ResponseURL, answer)
}

func (w *crashWorld) respond(to, answer string) error {
	request, err := http.NewRequestWithContext(context.Background(), http.MethodPut, to, strings.NewReader(answer))
	if err != nil {
		return err
	}
	response, err := w.AWS.HTTPClient().Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func (w *crashWorld) declare(function, name string, more ...string) {
	w.Config(fmt.Sprintf(`custom_resource "it" {
  mode                = %q
  service_token       = %q
  artifact_bucket     = "mail"
  resource_properties = { Name = %q }
  %s
}`, w.mode, crashFunction+function, name, strings.Join(more, "\n")))
}

func (w *crashWorld) create(more ...string) {
	w.Helper()
	w.declare("one", "a", more...)
	w.Apply().Want(crashAddress, reconcile.Converged, store.Create)
	w.saw("one Create a")
}

// saw checks and returns the requests since the last check. A resend must be the same request, and counts once.
func (w *crashWorld) saw(want ...string) []crashEvent {
	w.Helper()
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	events := w.events
	w.events = nil
	var got []string
	for _, e := range slices.CompactFunc(slices.Clone(events), func(a, b crashEvent) bool { a.ResponseURL = b.ResponseURL; return a == b }) {
		line := fmt.Sprintln(strings.TrimPrefix(e.ServiceToken, crashFunction), e.RequestType, e.PhysicalResourceID, e.ResourceProperties.Name)
		got = append(got, strings.Join(strings.Fields(line), " "))
	}
	if !slices.Equal(got, want) {
		w.Fatalf("the providers saw %q, want %q", got, want)
	}
	return events
}

// holds checks the stored id and Data, and that nothing is left over.
func (w *crashWorld) holds(id string) {
	w.Helper()
	if rec := w.Records(crashAddress)[0]; rec.ID != id || rec.Values.Outputs["Name"].Text() != id || rec.Pending != nil {
		w.Errorf("the record has id %q, data %v and journal %v, want %q", rec.ID, rec.Values.Outputs, rec.Pending, id)
	}
	w.tidy()
}

func (w *crashWorld) tidy() {
	w.Helper()
	if left := w.AWS.Keys("mail"); len(left) > 0 {
		w.Errorf("responses are left: %v", left)
	}
}

// crash ends a pass before or after its nth call, and reports whether it got that far.
func (w *crashWorld) crash(step passtest.Step, n int64, after bool) bool {
	ctx, cancel := context.WithCancel(w.Context())
	defer cancel()
	var calls atomic.Int64
	hook := func(c awsfake.Call) error {
		if c.Action != "PutObject" && calls.Add(1) == n { // a PutObject is the provider's
			cancel()
			return ctx.Err()
		}
		return nil
	}
	if after {
		w.AWS.SetHooks(nil, hook)
	} else {
		w.AWS.SetHooks(hook, nil)
	}
	defer w.AWS.SetHooks(nil, nil)
	if _, err := w.Try(ctx, step, reconcile.Pass{}); ctx.Err() == nil {
		w.Must(err)
	}
	return ctx.Err() != nil
}

func (w *crashWorld) survive(verb string, n int64, after bool, downtime time.Duration) (crashed bool) {
	step, want, id := passtest.Step((*reconcile.Engine).Apply), []string{"one Create b"}, "b"
	if verb != "create" {
		w.create()
		want = []string{"one Update a b", "one Delete a a"}
	}
	if verb == "destroy" {
		keys := []store.Key{w.Records()[0].Key}
		want, id, step = want[1:], "", func(e *reconcile.Engine, ctx context.Context, p reconcile.Pass) ([]reconcile.Result, error) {
			return e.Destroy(ctx, p, keys)
		}
	}
	w.declare("one", "b")
	w.delay = 150 * time.Millisecond
	crashed = w.crash(step, n, after)
	time.Sleep(downtime)
	synctest.Wait()
	waiting := len(w.AWS.Keys("mail")) > 0
	if crashed {
		w.Pass(step, reconcile.Pass{})
	}
	if events := w.saw(want...); waiting && len(events) > len(want) {
		w.Error("a request was sent again although its response was waiting")
	}
	if id != "" {
		w.holds(id)
	} else if w.tidy(); len(w.Records()) > 0 {
		w.Error("the record outlives the resource")
	}
	return crashed
}

func TestCrashAtEveryCallOfADirectRequest(t *testing.T) {
	for _, verb := range []string{"create", "replace", "destroy"} {
		for _, downtime := range []time.Duration{0, time.Hour} {
			for _, after := range []bool{false, true} {
				n := int64(0)
				for crashed := true; crashed; {
					n, crashed = n+1, false
					crashRun(t, fmt.Sprintf("%s/down=%s/after=%t/call=%d", verb, downtime, after, n), func(w *crashWorld) {
						if crashed = w.survive(verb, n, after, downtime); !crashed && n < 5 {
							w.Errorf("the pass made only %d calls", n-1)
						}
					})
				}
			}
		}
	}
}

func TestAnswerAfterTheTimeoutSparesASecondCreate(t *testing.T) {
	crashRun(t, "direct", func(w *crashWorld) {
		w.delay = 20 * time.Minute
		w.declare("one", "a")
		w.Apply().Want(crashAddress, reconcile.Failed, store.Create, "timeout of 15m")
		time.Sleep(10 * time.Minute)
		w.Apply()
		w.Apply().Want(crashAddress, reconcile.Converged, store.None)
		w.saw("one Create a")
		w.holds("a")
	})
}

func TestBadAnswerKeepsTheLastGoodOneAndWaitsForForce(t *testing.T) {
	for _, c := range []struct{ name, from, to, says string }{
		{"failed", `"SUCCESS"`, `"FAILED","Reason":"no room"`, "no room"},
		{"bad JSON", `{`, `<`, "not a JSON object"},
		{"request", `"RequestId":"`, `"RequestId":"x`, "is not the request's"},
		{"stack", `"StackId":"`, `"StackId":"x`, "is not the request's"},
		{"logical id", `"LogicalResourceId":"`, `"LogicalResourceId":"x`, "is not the request's"},
		{"oversized", `"Data":{`, `"Data":{"Pad":"` + strings.Repeat("x", 4096) + `",`, "limit is 4096"},
	} {
		crashRun(t, c.name, func(w *crashWorld) {
			w.create()
			w.spoil = func(answer string) string { return strings.Replace(answer, c.from, c.to, 1) }
			w.declare("one", "b")
			w.Apply().Want(crashAddress, reconcile.Failed, store.Update, c.says)
			want := []string{"one Update a b", "one Update a a"}
			if c.name == "oversized" { // the provider says that it made b
				want = append(want, "one Delete b b")
			}
			w.saw(want...)
			w.holds("a")
			time.Sleep(time.Hour)
			w.Apply()
			w.saw()
			w.Force().Want(crashAddress, reconcile.Converged, store.Update)
			w.saw("one Update a b", "one Delete a a")
			w.holds("b")
		})
	}
}

func TestChangedTokenCreatesWithTheNewAndDeletesWithTheOld(t *testing.T) {
	for id, want := range map[string][]string{"a": {"two Create a"}, "b": {"two Create b", "one Delete a a"}} {
		crashRun(t, "direct/"+id, func(w *crashWorld) {
			w.create()
			w.declare("two", id)
			w.Apply().Want(crashAddress, reconcile.Converged, store.Update)
			w.saw(want...)
			w.holds(id)
		})
	}
	crashRun(t, "stack", func(w *crashWorld) {
		w.mode = "stack"
		w.create()
		w.declare("two", "b")
		if r := w.Apply().All[0]; r.Err == nil || !strings.Contains(r.Err.Error(), "--force") {
			w.Errorf("the result is %+v, want a demand for --force", r)
		}
		w.saw()
		w.Force().Want(crashAddress, reconcile.Converged, store.Update)
		w.saw("two Create b", "one Delete a a")
	})
}

// A change to either hash would send every provider an Update.
func TestTriggerSendsOneUpdateAndHashesAreGolden(t *testing.T) {
	crashRun(t, "direct", func(w *crashWorld) {
		w.create(`triggers = { build = "1" }`)
		w.declare("one", "a", `triggers = { build = "2" }`)
		w.Apply().Want(crashAddress, reconcile.Converged, store.Update)
		w.Apply().Want(crashAddress, reconcile.Converged, store.None)
		if events := w.saw("one Update a a"); len(events) != 1 || events[0].ResourceProperties.RestackTrigger != "a564adc06a9951f0bb1051f287f1ad9d6dfabe2a404e789d56c44b64eb1e6494" {
			w.Errorf("the events are %+v", events)
		}
		if got := w.Records()[0].Applied.Digest; got != "sha256:7ffaac59c4e33ef5b3b1df523186296fb8f22ef31dfe5b647c6b5f0003488174" {
			w.Errorf("the digest is %s", got)
		}
	})
}

func TestPruneDeletesFromWhatIsStored(t *testing.T) {
	crashRun(t, "direct", func(w *crashWorld) {
		w.create()
		w.Config("")
		w.Apply()
		w.saw()
		w.Pass((*reconcile.Engine).Apply, reconcile.Pass{Prune: func([]reconcile.Result) error { return nil }}).Want(crashAddress, reconcile.Converged, store.Delete)
		w.saw("one Delete a a")
		w.tidy()
	})
}
