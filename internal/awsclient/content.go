package awsclient

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
)

const (
	// answerTimeout is for all the headers of one read, through every redirect.
	answerTimeout = 30 * time.Second
	// maxAnswer bounds what the SDK holds in memory, and is far above any real page of a listing.
	maxAnswer = 16 << 20
)

// ContentRead is one read of content, which may take several requests if it is
// redirected. The zero value is ready.
type ContentRead struct {
	requests int
	waited   time.Duration
	maxBytes int64
}

// Do sends req. It, and the response's body, return a *LimitError if the server
// is too slow, whatever timeouts the client has.
func (r *ContentRead) Do(client aws.HTTPClient, req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	began, timer := time.Now(), time.AfterFunc(answerTimeout-r.waited, cancel)
	resp, err := client.Do(req.WithContext(ctx))
	r.requests++
	r.waited += time.Since(began)
	if !timer.Stop() {
		if err == nil && resp.Body != nil {
			_ = resp.Body.Close() // its request has been aborted
		}
		return nil, r.noAnswer()
	}
	if err != nil || resp.Body == nil {
		cancel()
		return resp, err
	}
	resp.Body = &timedBody{body: resp.Body, cancel: cancel, length: resp.ContentLength, maxBytes: r.maxBytes}
	return resp, nil
}

func (r *ContentRead) noAnswer() *LimitError {
	problem := fmt.Sprintf("timed out: the server is too slow: no complete answer within %s", answerTimeout)
	if r.requests > 1 {
		return &LimitError{Problem: problem + ", counting its redirects", Advice: "Check the servers, or use the URL that the redirects end at"}
	}
	return &LimitError{Problem: problem, Advice: checkTheServer}
}

var defaultClient = sync.OnceValue(func() aws.HTTPClient { return shareClient(nil) })

// ForContent returns cfg for clients that read content: each request is a
// ContentRead, and is not retried if it breaks a limit. cfg need not be a Pool's.
func ForContent(cfg aws.Config) aws.Config {
	client := cfg.HTTPClient
	if client == nil {
		client = defaultClient()
	}
	if shared, ok := client.(sharedClient); ok {
		client = shared.content
	}
	cfg.HTTPClient = contentClient{client}
	return cfg
}

type contentClient struct{ next aws.HTTPClient }

func (c contentClient) Do(req *http.Request) (*http.Response, error) {
	read := ContentRead{maxBytes: maxAnswer}
	resp, err := read.Do(c.next, req)
	if err == nil && resp.StatusCode/100 == 2 && awsmiddleware.GetOperationName(req.Context()) == "GetObject" {
		if body, ok := resp.Body.(*timedBody); ok {
			body.maxBytes = 0 // an object is streamed
		}
	}
	return resp, err
}
