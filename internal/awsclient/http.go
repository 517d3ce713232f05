package awsclient

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
)

const (
	connectTimeout = 10 * time.Second
	headerTimeout  = time.Minute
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
	c := sharedClient{client, client, client}
	if buildable, ok := client.(*awshttp.BuildableClient); ok {
		c.patient = buildable.WithTransportOptions(func(t *http.Transport) { t.ResponseHeaderTimeout = 0 })
		// Content has its own connections, so that slow downloads hold none that other calls
		// need. Its reader bounds them: a wait for one here would count against the server.
		c.content = buildable.WithTransportOptions(func(t *http.Transport) { t.MaxConnsPerHost = 0 })
	}
	return c
}

type patientKey struct{}

// Patient marks calls whose answer may take as long as ctx allows, such as a function's.
func Patient(ctx context.Context) context.Context { return context.WithValue(ctx, patientKey{}, true) }

type sharedClient struct{ next, patient, content aws.HTTPClient }

func (c sharedClient) Do(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	if ctx.Value(patientKey{}) != nil {
		c.next = c.patient
	}
	resp, err := c.next.Do(req.WithContext(ctx))
	if err != nil || resp.Body == nil {
		cancel()
		return resp, err
	}
	resp.Body = &timedBody{body: resp.Body, cancel: cancel, length: resp.ContentLength, retry: true}
	return resp, nil
}
