//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

// publishApp uploads a version of the watched template, and returns its text.
func (w *world) publishApp(version int) string {
	template := fmt.Sprintf("# version %d\n%s", version, queueTemplate(w.name("app"), 0))
	w.upload("app.yaml", template)
	return template
}

func (w *world) appConfig(extra string) string {
	return fmt.Sprintf("stack \"app\" {\n  name = %q\n  template = \"s3://%s/app.yaml\"\n  %s\n}\n", w.name("app"), w.bucket, extra)
}

// watch starts the daemon, and waits for it to create the stack.
func (w *world) watch(config string, flags ...string) *process {
	w.t.Helper()
	w.publishApp(0)
	w.write("restack.hcl", config)
	p := w.start(append([]string{"watch"}, flags...)...)
	w.awaitCalls(p, "CreateStack", 1)
	w.awaitStatus("converged")
	return p
}

func (w *world) awaitCalls(p *process, action string, n int) {
	w.t.Helper()
	eventually(func() bool { return p.exited() || len(w.proxy.calls().only(action)) >= n })
	if got := len(w.proxy.calls().only(action)); got != n {
		w.t.Fatalf("%d calls of %s, want %d", got, action, n)
	}
}

func (w *world) awaitStatus(status string) {
	w.t.Helper()
	if !eventually(func() bool {
		all := w.resources(w.try("status", "--json"))
		return len(all) == 1 && all[0].Status == status
	}) {
		w.t.Fatalf("the stack never became %s", status)
	}
}

// awaitPolls waits until the daemon has asked for the template n more times.
func (w *world) awaitPolls(n int) {
	w.t.Helper()
	reads := func() int {
		return len(slices.DeleteFunc(w.proxy.calls(), func(c call) bool { return c.Key != "app.yaml" }))
	}
	if want := reads() + n; !eventually(func() bool { return reads() >= want }) {
		w.t.Fatal("the daemon stopped polling")
	}
}

// wantUpdateWithin times three uploads. The best counts, since the machine may be busy.
func (w *world) wantUpdateWithin(p *process, limit time.Duration) {
	w.t.Helper()
	var times []time.Duration
	for version := 1; version <= 3; version++ {
		began := time.Now()
		template := w.publishApp(version)
		w.awaitCalls(p, "UpdateStack", version)
		times = append(times, time.Since(began).Round(time.Millisecond))
		w.awaitStatus("converged")
		w.wantTemplate(w.name("app"), template)
	}
	w.t.Logf("from upload to UpdateStack: %v", times)
	if best := slices.Min(times); best > limit {
		w.t.Errorf("the best time is %s, want at most %s", best, limit)
	}
}

// eventQueue returns the URL of a queue that gets the bucket's events.
func (w *world) eventQueue() string {
	name := w.name("events")
	queue, err := sqs.NewFromConfig(w.aws).CreateQueue(w.t.Context(), &sqs.CreateQueueInput{QueueName: &name})
	w.check(err)
	_, err = w.s3.PutBucketNotificationConfiguration(w.t.Context(), &s3.PutBucketNotificationConfigurationInput{
		Bucket: &w.bucket,
		NotificationConfiguration: &s3types.NotificationConfiguration{QueueConfigurations: []s3types.QueueConfiguration{{
			QueueArn: new("arn:aws:sqs:" + region + ":" + account + ":" + name), Events: []s3types.Event{"s3:ObjectCreated:*"},
		}}},
	})
	w.check(err)
	return *queue.QueueUrl
}

func (w *world) terminate(p *process) {
	w.t.Helper()
	began := time.Now()
	p.signal(syscall.SIGTERM)
	if code := p.wait(); code != 0 || time.Since(began) > 5*time.Second {
		w.t.Errorf("exit code %d, %s after SIGTERM; want 0 within 5s", code, time.Since(began))
	}
}

func TestWatchWakesOnAnEvent(t *testing.T) {
	w := newWorld(t)
	p := w.watch(w.appConfig(""), "--interval", "1h", "--settle", "0s", "--queue", w.eventQueue())
	w.wantUpdateWithin(p, time.Second)
	w.terminate(p)
}

func TestWatchPollsWithoutAQueue(t *testing.T) {
	w := newWorld(t)
	const slack = 500 * time.Millisecond // for jitter, and the check itself
	w.wantUpdateWithin(w.watch(w.appConfig(""), "--interval", "2s", "--settle", "0s"), 2*time.Second+slack)
}

func TestWatchDeploysAnUploadOfManyFilesOnce(t *testing.T) {
	w := newWorld(t)
	const parts = 5 // and the template
	var sources string
	for i := range parts {
		sources += fmt.Sprintf("source \"part%d\" {\n  url = %q\n}\n", i, w.upload(fmt.Sprint("part-", i), "old"))
	}
	config := sources + w.appConfig("triggers = [source.part0, source.part1, source.part2, source.part3, source.part4]")
	p := w.watch(config, "--interval", "1h", "--queue", w.eventQueue())
	pace := time.NewTicker(400 * time.Millisecond)
	defer pace.Stop()
	for i := range parts {
		w.upload(fmt.Sprint("part-", i), "new")
		<-pace.C
	}
	template := w.publishApp(1)
	w.awaitCalls(p, "UpdateStack", 1)
	w.awaitStatus("converged")
	w.terminate(p)
	w.wantTemplate(w.name("app"), template)
	w.wantWrites(w.run("apply"))
	w.awaitCalls(p, "UpdateStack", 1)
}

func TestWatchReloadsOnSIGHUP(t *testing.T) {
	w := newWorld(t)
	p := w.watch(w.appConfig(""), "--interval", "1h", "--settle", "0s")
	w.write("restack.hcl", w.appConfig(`tags = { Team = "blue" }`))
	p.signal(syscall.SIGHUP)
	w.awaitCalls(p, "UpdateStack", 1)
	if form := w.proxy.calls().only("UpdateStack")[0].Form.Encode(); !strings.Contains(form, "Value=blue") {
		t.Errorf("the update lacks the new tag: %s", form)
	}
	w.terminate(p)
}

func TestWatchObeysPauseAndResume(t *testing.T) {
	w := newWorld(t)
	p := w.watch(w.appConfig(""), "--interval", "1s", "--settle", "0s")
	w.run("pause", "stack.app")
	template := w.publishApp(1)
	w.awaitStatus("paused")
	w.awaitPolls(3)
	w.awaitCalls(p, "UpdateStack", 0)
	w.run("resume", "stack.app")
	w.awaitCalls(p, "UpdateStack", 1)
	w.awaitStatus("converged")
	w.wantTemplate(w.name("app"), template)
}

func TestWatchTellsSystemdThatItIsReady(t *testing.T) {
	w := newWorld(t)
	dir, err := os.MkdirTemp("", "notify") // a test's own directory can be too long for a socket
	w.check(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	path := filepath.Join(dir, "socket")
	socket, err := net.ListenPacket("unixgram", path)
	w.check(err)
	t.Cleanup(func() { _ = socket.Close() })
	w.env = append(w.env, "NOTIFY_SOCKET="+path)
	w.watch(w.appConfig(""), "--settle", "0s")

	w.check(socket.SetReadDeadline(time.Now().Add(patience)))
	for message := make([]byte, 4096); ; {
		n, _, err := socket.ReadFrom(message)
		w.check(err)
		if slices.Contains(strings.Split(string(message[:n]), "\n"), "READY=1") {
			return
		}
	}
}

func TestWatchServesMetrics(t *testing.T) {
	w := newWorld(t)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	w.check(err)
	address := free.Addr().String()
	w.check(free.Close())
	w.watch(w.appConfig(""), "--settle", "0s", "--listen", address)

	get := func(path string) string {
		resp, err := http.Get("http://" + address + path)
		w.check(err)
		defer func() { _ = resp.Body.Close() }()
		body, err := io.ReadAll(resp.Body)
		w.check(err)
		if resp.StatusCode != http.StatusOK || strings.Contains(string(body), w.name("app")) {
			t.Fatalf("%s: %s, want 200 and no stack name:\n%s", path, resp.Status, body)
		}
		return string(body)
	}
	get("/healthz")
	for _, line := range []string{
		`restack_resources{status="converged"} 1`,
		`restack_operations_total{action="create",result="succeeded"} 1`,
		`restack_api_calls_total{operation="CreateStack",service="CloudFormation"} 1`,
	} {
		if !eventually(func() bool { return strings.Contains(get("/metrics"), line+"\n") }) {
			t.Fatalf("no %s in:\n%s", line, get("/metrics"))
		}
	}
}
