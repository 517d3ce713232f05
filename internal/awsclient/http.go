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
	return guardedClient{client}
}

type guardedClient struct{ next aws.HTTPClient }

func (c guardedClient) Do(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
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
