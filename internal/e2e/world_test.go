//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// A world is one test's share of moto.
type world struct {
	t      *testing.T
	id     int64
	dir    string // where restack runs
	bucket string // unversioned
	env    []string
	proxy  proxy

	// aws makes clients that act as an outsider: their calls are not recorded.
	aws aws.Config
	cfn *cloudformation.Client
	s3  *s3.Client
}

var worlds atomic.Int64

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	w := &world{t: t, id: worlds.Add(1), dir: t.TempDir()}
	recorded, direct := httptest.NewServer(&w.proxy), httptest.NewServer(&proxy{})
	t.Cleanup(recorded.Close)
	t.Cleanup(direct.Close)
	w.env = append(isolated(w.dir), "AWS_ENDPOINT_URL="+recorded.URL)
	w.aws = aws.Config{
		Region:       region,
		BaseEndpoint: &direct.URL,
		Credentials:  credentials.NewStaticCredentialsProvider("testing", "testing", ""),
	}
	w.cfn, w.s3 = cloudformation.NewFromConfig(w.aws), s3.NewFromConfig(w.aws)
	w.bucket = w.name("bucket")
	_, err := w.s3.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &w.bucket})
	w.check(err)
	return w
}

// name returns a name that no other test uses.
func (w *world) name(base string) string { return fmt.Sprintf("%s-%d", base, w.id) }

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// write puts a file in the directory where restack runs.
func (w *world) write(name, content string) {
	w.t.Helper()
	path := filepath.Join(w.dir, name)
	w.check(os.MkdirAll(filepath.Dir(path), 0o700))
	w.check(os.WriteFile(path, []byte(content), 0o600))
}

// upload puts an object in the test's bucket, and returns its URL.
func (w *world) upload(key, content string) string {
	w.t.Helper()
	_, err := w.s3.PutObject(w.t.Context(), &s3.PutObjectInput{Bucket: &w.bucket, Key: &key, Body: strings.NewReader(content)})
	w.check(err)
	return "s3://" + w.bucket + "/" + key
}

// corpus reads a real template, and skips the test if there is no corpus.
func (w *world) corpus(name string) string {
	w.t.Helper()
	dir := filepath.Join(moduleRoot, "../shared/corpus")
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		w.t.Skipf("no corpus at %s", dir)
	}
	content, err := os.ReadFile(filepath.Join(dir, name))
	w.check(err)
	return string(content)
}

// start runs restack in the background, until the test ends at the latest.
func (w *world) start(args ...string) *process {
	w.t.Helper()
	cmd := exec.Command(binary, args...)
	cmd.Dir, cmd.Env = w.dir, w.env
	p, err := startProcess(cmd)
	w.check(err)
	w.t.Cleanup(func() {
		p.kill()
		if w.t.Failed() {
			w.t.Logf("$ restack %s\n%s(%s)", strings.Join(args, " "), p.output(), cmd.ProcessState)
		}
	})
	return p
}

// A result is a finished run, with the calls that the proxy saw meanwhile.
type result struct {
	code           int
	stdout, stderr string
	calls          calls
}

// try runs restack to its end.
func (w *world) try(args ...string) result {
	w.t.Helper()
	before := len(w.proxy.calls())
	p := w.start(args...)
	code := p.wait()
	return result{code, p.stdout.String(), p.stderr.String(), w.proxy.calls()[before:]}
}

// run is try for a command that must succeed.
func (w *world) run(args ...string) result {
	w.t.Helper()
	r := w.try(args...)
	if r.code != 0 {
		w.t.Fatalf("restack %s: exit code %d", strings.Join(args, " "), r.code)
	}
	return r
}

// wantWrites returns the writes of a run, which must be exactly these actions.
func (w *world) wantWrites(r result, actions ...string) calls {
	w.t.Helper()
	writes := r.calls.writes()
	if got, want := fmt.Sprint(writes.actions()), fmt.Sprint(actions); got != want {
		w.t.Fatalf("writes = %s, want %s", got, want)
	}
	return writes
}

func (w *world) stack(name string) types.Stack {
	w.t.Helper()
	out, err := w.cfn.DescribeStacks(w.t.Context(), &cloudformation.DescribeStacksInput{StackName: &name})
	w.check(err)
	return out.Stacks[0]
}

// wantTemplate checks which template moto holds for a stack.
func (w *world) wantTemplate(name, want string) {
	w.t.Helper()
	out, err := w.cfn.GetTemplate(w.t.Context(), &cloudformation.GetTemplateInput{StackName: &name})
	w.check(err)
	if got := aws.ToString(out.TemplateBody); strings.TrimSpace(got) != strings.TrimSpace(want) {
		w.t.Fatalf("%s has a template of %d bytes that starts %.200q, want %d bytes that start %.200q", name, len(got), got, len(want), want)
	}
}
