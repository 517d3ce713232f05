package awsclient

import (
	"context"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
)

const (
	connectTimeout = 10 * time.Second
	headerTimeout  = time.Minute
	stallTimeout   = 30 * time.Second
	connsPerHost   = 128 // keeps thousands of callers within the open-file limit
)

func newHTTPClient() *awshttp.BuildableClient {
	return awshttp.NewBuildableClient().
		WithDialerOptions(func(d *net.Dialer) { d.Timeout = connectTimeout }).
		WithTransportOptions(func(t *http.Transport) {
			t.TLSHandshakeTimeout = connectTimeout
			t.ResponseHeaderTimeout = headerTimeout
			t.MaxConnsPerHost = connsPerHost
			t.MaxIdleConnsPerHost = connsPerHost
			t.MaxIdleConns = 4 * connsPerHost
		})
}

// shareClient hides a buildable client from the SDK, which would otherwise
// clone it, and so its connections, for every service client.
func shareClient(client aws.HTTPClient) aws.HTTPClient {
	if client == nil {
		client = newHTTPClient()
	}
	c := guardedClient{client, client}
	if buildable, ok := client.(*awshttp.BuildableClient); ok {
		c.patient = buildable.WithTransportOptions(func(t *http.Transport) { t.ResponseHeaderTimeout = 0 })
	}
	return c
}

type patientKey struct{}

// Patient marks calls whose answer may take as long as ctx allows, such as a function's.
func Patient(ctx context.Context) context.Context { return context.WithValue(ctx, patientKey{}, true) }

type guardedClient struct{ next, patient aws.HTTPClient }

func (c guardedClient) Do(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	if ctx.Value(patientKey{}) != nil {
		c.next = c.patient
	}
	resp, err := c.next.Do(req.WithContext(ctx))
	if err != nil || resp.Body == nil {
		cancel()
		return resp, err
	}
	resp.Body = GuardBody(resp.Body, cancel)
	return resp, nil
}

// GuardBody fails a Read that waits too long, by calling cancel, which must
// abort the request that body answers. Close calls cancel too.
func GuardBody(body io.ReadCloser, cancel func()) io.ReadCloser {
	return &guardedBody{body, cancel}
}

type guardedBody struct {
	body   io.ReadCloser
	cancel func()
}

func (b *guardedBody) Read(p []byte) (int, error) {
	timer := time.AfterFunc(stallTimeout, b.cancel)
	n, err := b.body.Read(p)
	if !timer.Stop() {
		return n, stallError{}
	}
	return n, err
}

func (b *guardedBody) Close() error {
	defer b.cancel()
	return b.body.Close()
}

type stallError struct{}

func (stallError) Error() string { return "timed out: no data for " + stallTimeout.String() }
func (stallError) Timeout() bool { return true }
