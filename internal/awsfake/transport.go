package awsfake

import (
	"context"
	"maps"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

// Endpoint is the address in Config. Nothing can listen on port 0, and an IP
// address makes the S3 client use path style.
const Endpoint = "http://127.0.0.1:0"

const secretKey = "dummy"

// ServeHTTP answers for every service.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if at, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); ok {
		s.mu.Lock()
		s.address = "http://" + at.String()
		s.mu.Unlock()
	}
	q, err := s.serve(r)
	if err != nil {
		panic(http.ErrAbortHandler) // how net/http is told to drop a connection
	}
	maps.Copy(w.Header(), q.reply.Header())
	w.WriteHeader(q.reply.Code)
	_, _ = w.Write(q.reply.Body.Bytes()) // the client may have gone
}

// RoundTrip answers in the calling goroutine, whatever the request's host.
func (s *Server) RoundTrip(r *http.Request) (*http.Response, error) {
	q, err := s.serve(r)
	if err == nil {
		err = r.Context().Err()
	}
	if err != nil {
		return nil, err
	}
	response := q.reply.Result()
	response.Request = r
	response.Header.Set("Date", time.Now().UTC().Format(http.TimeFormat)) // as any server does
	return response, nil
}

// HTTPClient reaches the server in process. Like the SDK's, it does not follow
// redirects.
func (s *Server) HTTPClient() *http.Client {
	return &http.Client{
		Transport:     s,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// AccessKey is a key of this account. Unknown keys belong to the default one.
func (sc Scope) AccessKey() string { return accountKeyPrefix + sc.account }

// Config makes SDK clients that reach the server in process.
func (sc Scope) Config() aws.Config {
	return aws.Config{
		Region:       sc.area,
		Credentials:  credentials.NewStaticCredentialsProvider(sc.AccessKey(), secretKey, ""),
		HTTPClient:   sc.server.HTTPClient(),
		BaseEndpoint: aws.String(Endpoint),
	}
}

// Env returns KEY=VALUE pairs that point a process at the server listening at
// url, and away from any real credentials.
func (sc Scope) Env(url string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + url,
		"AWS_ACCESS_KEY_ID=" + sc.AccessKey(),
		"AWS_SECRET_ACCESS_KEY=" + secretKey,
		"AWS_SESSION_TOKEN=",
		"AWS_PROFILE=",
		"AWS_REGION=" + sc.area,
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
