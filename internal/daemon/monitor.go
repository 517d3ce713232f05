package daemon

import (
	"io"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// A Monitor serves health and metrics, which hold no value, name or error text
// from a stack. It is safe for concurrent use.
type Monitor struct {
	registry          *prometheus.Registry
	operations, calls *prometheus.CounterVec
	throttles         prometheus.Counter
	lastSuccess       prometheus.Gauge

	mu sync.Mutex
	// An address has several keys when a rename leaves an orphan.
	statuses map[string]map[store.Key]reconcile.Status
	// lastGoodCheck is the end of the last good survey, or the start before there is one.
	lastGoodCheck time.Time
}

// NewMonitor returns a Monitor that is starting.
func NewMonitor() *Monitor {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	metrics := promauto.With(registry)
	m := &Monitor{
		registry:      registry,
		statuses:      map[string]map[store.Key]reconcile.Status{},
		lastGoodCheck: time.Now(),
		operations: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "restack_operations_total", Help: "Operations that have ended.",
		}, []string{"action", "result"}),
		calls: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "restack_api_calls_total", Help: "Requests to AWS, retries included.",
		}, []string{"service", "operation"}),
		throttles: metrics.NewCounter(prometheus.CounterOpts{
			Name: "restack_api_throttles_total", Help: "Requests that AWS refused for coming too fast.",
		}),
		lastSuccess: metrics.NewGauge(prometheus.GaugeOpts{
			Name: "restack_last_success_timestamp_seconds", Help: "When the last good check ended, or 0.",
		}),
	}
	// Series exist from the start, or an alert would miss the first failure.
	for _, action := range []store.Action{store.Create, store.Update, store.Delete} {
		m.operations.WithLabelValues(string(action), string(store.Succeeded))
		m.operations.WithLabelValues(string(action), string(store.Failed))
	}
	for _, status := range []reconcile.Status{
		reconcile.Converged, reconcile.Pending, reconcile.InProgress, reconcile.Held, reconcile.Paused,
		reconcile.Failed, reconcile.Blocked, reconcile.Waiting, reconcile.Orphaned,
	} {
		metrics.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "restack_resources", Help: "Resources by status.", ConstLabels: prometheus.Labels{"status": string(status)},
		}, func() float64 { return m.count(status) })
	}
	return m
}

// OnCall counts a request to AWS.
func (m *Monitor) OnCall(call awsclient.Call) {
	m.calls.WithLabelValues(call.Service, call.Operation).Inc()
	if call.Throttled {
		m.throttles.Inc()
	}
}

// Observe takes a node's latest status, and counts the operations in its history.
// A source counts only while it has an error.
func (m *Monitor) Observe(r reconcile.Result) {
	for _, entry := range r.History {
		if entry.Token != "" {
			m.operations.WithLabelValues(string(entry.Action), string(entry.Result)).Inc()
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if r.Source && r.Err == nil {
		delete(m.statuses, r.Address)
		return
	}
	byKey := m.statuses[r.Address]
	if byKey == nil {
		byKey = map[store.Key]reconcile.Status{}
		m.statuses[r.Address] = byKey
	}
	// A resource has no key while it cannot be located, and still counts once.
	if r.Key == (store.Key{}) {
		maps.DeleteFunc(byKey, func(_ store.Key, s reconcile.Status) bool { return s != reconcile.Orphaned })
	} else if r.Status != reconcile.Orphaned {
		delete(byKey, store.Key{})
	}
	byKey[r.Key] = r.Status
	if r.Action == store.Delete && r.Status == reconcile.Converged {
		delete(byKey, r.Key)
	}
}

// ForgetExcept forgets every other address.
func (m *Monitor) ForgetExcept(addresses map[string]bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for address := range m.statuses {
		if !addresses[address] {
			delete(m.statuses, address)
		}
	}
}

// Checked notes that a survey has ended, and ended well if err is nil.
func (m *Monitor) Checked(err error) {
	if err != nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lastGoodCheck = time.Now()
	m.lastSuccess.SetToCurrentTime()
}

// Handler serves /metrics and /healthz. The latter answers 503 once stale has
// passed since the last good survey, or since the start if there was none.
func (m *Monitor) Handler(stale time.Duration) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if m.sinceGoodCheck() > stale {
			http.Error(w, "no check has succeeded for "+stale.String(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	return mux
}

func (m *Monitor) sinceGoodCheck() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return time.Since(m.lastGoodCheck)
}

func (m *Monitor) count(status reconcile.Status) (n float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, byKey := range m.statuses {
		for _, s := range byKey {
			if s == status {
				n++
			}
		}
	}
	return n
}
