package daemon

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

func askMonitor(m *Monitor, path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	m.Handler(time.Minute).ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w
}

func wantMetrics(t *testing.T, m *Monitor, lines ...string) {
	t.Helper()
	body := askMonitor(m, "/metrics").Body.String()
	for _, line := range lines {
		if !strings.Contains(body, "\nrestack_"+line+"\n") {
			t.Fatalf("no restack_%s in:\n%s", line, body)
		}
	}
}

func TestMonitorHealth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := NewMonitor()
		want := func(when string, code int) {
			if got := askMonitor(m, "/healthz"); got.Code != code || strings.Contains(got.Body.String(), "hidden") {
				t.Errorf("%s: %d %q, want %d", when, got.Code, got.Body, code)
			}
		}
		want("starting", 200)
		time.Sleep(61 * time.Second)
		want("never started", 503)
		wantMetrics(t, m, "last_success_timestamp_seconds 0")
		m.Checked(nil)
		stamp := fmt.Sprint("last_success_timestamp_seconds ", float64(time.Now().Unix()))
		time.Sleep(59 * time.Second)
		m.Checked(errors.New("hidden"))
		want("one failure", 200)
		time.Sleep(2 * time.Second)
		want("stale", 503)
		wantMetrics(t, m, stamp)
	})
}

func TestMonitorCountsEachResourceOnce(t *testing.T) {
	m, old, key := NewMonitor(), store.Key{Name: "old"}, store.Key{Name: "new"}
	want := func(converged, failed, orphaned int) {
		t.Helper()
		wantMetrics(t, m, fmt.Sprint(`resources{status="converged"} `, converged),
			fmt.Sprint(`resources{status="failed"} `, failed), fmt.Sprint(`resources{status="orphaned"} `, orphaned))
	}
	converged := reconcile.Result{Address: "a", Key: key, Status: reconcile.Converged}
	m.Observe(reconcile.Result{Address: "a", Key: old, Status: reconcile.Converged})
	m.Observe(reconcile.Result{Address: "a", Key: old, Status: reconcile.Orphaned})
	m.Observe(converged)
	want(1, 0, 1)
	m.Observe(reconcile.Result{Address: "a", Status: reconcile.Failed})
	want(0, 1, 1)
	m.Observe(converged)
	m.Observe(reconcile.Result{Address: "a", Key: old, Action: store.Delete, Status: reconcile.Converged})
	want(1, 0, 0)
	m.Observe(reconcile.Result{Address: "s", Source: true, Status: reconcile.Failed, Err: errors.New("gone")})
	want(1, 1, 0)
	m.Observe(reconcile.Result{Address: "s", Source: true, Status: reconcile.Converged})
	m.ForgetExcept(map[string]bool{"a": true, "s": true})
	want(1, 0, 0)
	m.ForgetExcept(map[string]bool{"s": true})
	want(0, 0, 0)
}

func TestMonitorHasASeriesForEachStatus(t *testing.T) {
	m := NewMonitor()
	for _, status := range []reconcile.Status{"converged", "pending", "in_progress", "held", "paused", "failed", "blocked", "orphaned"} {
		m.Observe(reconcile.Result{Address: string(status), Status: status})
		wantMetrics(t, m, fmt.Sprintf("resources{status=%q} 1", status))
	}
}

func TestMonitorCountsConcurrentlyAndShowsNothingOfAStack(t *testing.T) {
	m := NewMonitor()
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			m.OnCall(awsclient.Call{Service: "S3", Operation: "GetObject", Throttled: i < 3})
			m.Observe(reconcile.Result{
				Address: fmt.Sprint("hidden", i), Key: store.Key{Name: "hidden"}, Status: reconcile.Failed, Err: errors.New("hidden"),
				History: []store.Entry{
					{Action: store.Update, Result: store.Failed, Token: "hidden", Message: "hidden"},
					{Action: store.Update, Result: store.Failed},
				},
			})
			m.Checked(nil)
			askMonitor(m, "/metrics")
		})
	}
	wg.Wait()
	wantMetrics(t, m, `resources{status="failed"} 8`, `operations_total{action="update",result="failed"} 8`,
		`api_calls_total{operation="GetObject",service="S3"} 8`, `api_throttles_total 3`)
	if body := askMonitor(m, "/metrics").Body.String(); strings.Contains(body, "hidden") || !strings.Contains(body, "go_goroutines") {
		t.Errorf("want Go's metrics and nothing of a stack:\n%s", body)
	}
}
