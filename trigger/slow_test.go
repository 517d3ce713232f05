package trigger_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/trigger"
)

// A reply writes a raw HTTP response.
type reply func(w io.Writer, r *http.Request)

// rawServer answers the real transport over pipes, so that it works under synctest.
type rawServer struct {
	client   *http.Client
	requests atomic.Int32
}

func newRawServer(t *testing.T, answer reply) *rawServer {
	s := &rawServer{}
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	dial := func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		serving.Go(func() {
			defer func() { _ = far.Close() }()
			if r, err := http.ReadRequest(bufio.NewReader(far)); err == nil {
				s.requests.Add(1)
				_, _ = io.Copy(io.Discard, r.Body)
				answer(far, r)
			}
		})
		return near, nil
	}
	s.client = &http.Client{Transport: &http.Transport{DialContext: dial, DialTLSContext: dial, DisableKeepAlives: true}}
	return s
}

func (s *rawServer) reader() *trigger.Reader {
	return trigger.NewReader(trigger.Options{HTTPClient: s.client})
}

// source reaches AWS as the commands do if pooled, and otherwise as a program with its own aws.Config does.
func (s *rawServer) source(t *testing.T, location string, pooled bool) trigger.Source {
	base := aws.Config{
		Region: "us-east-1", BaseEndpoint: new("http://127.0.0.1:0"), HTTPClient: s.client,
		Credentials: credentials.NewStaticCredentialsProvider("KEY", "secret", ""),
	}
	return trigger.Source{Location: parse(t, location), Archive: true, AWS: func(ctx context.Context) (aws.Config, error) {
		if pooled {
			return awsclient.NewPool(awsclient.Options{Base: &base}).Config(ctx, awsclient.Identity{})
		}
		return base, nil
	}}
}

const okHeader = "HTTP/1.1 200 OK\r\n"

func lengthHeader(n int) string { return fmt.Sprintf("%sContent-Length: %d\r\n\r\n", okHeader, n) }

// paced sends start, and then a piece after each gap until the client hangs up.
func paced(start, piece string, gap time.Duration) reply {
	return func(w io.Writer, _ *http.Request) {
		for _, err := io.WriteString(w, start); err == nil; _, err = io.WriteString(w, piece) {
			time.Sleep(gap)
		}
	}
}

func spaces(n int) string { return strings.Repeat(" ", n) }

// wantGivenUp demands an error of two lines, the first of which holds want.
func wantGivenUp(t *testing.T, s *rawServer, src trigger.Source, within time.Duration, want string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), within+time.Second)
	defer cancel()
	var err error
	if scheme := src.Location.Scheme; scheme == trigger.SSM || scheme == trigger.SecretsManager {
		_, err = s.reader().Value(ctx, src)
	} else {
		_, err = s.reader().Read(ctx, src)
	}
	if lines := strings.Split(fmt.Sprint(err), "\n"); len(lines) != 2 || !strings.Contains(lines[0], want) {
		t.Errorf("got %v, want %q and advice", err, want)
	}
}

func TestSlowServerIsGivenUpAfterOneRequest(t *testing.T) {
	for name, c := range map[string]struct {
		answer reply
		within time.Duration
		want   string
	}{
		"drips its body":    {paced(lengthHeader(5000), " ", 5*time.Second), 30 * time.Second, "too slow"},
		"drips its headers": {paced(okHeader+"X: ", "x", 5*time.Second), 30 * time.Second, "no complete answer within 30s"},
		"drips gzip":        {paced(okHeader+"Content-Encoding: gzip\r\n\r\n", " ", 5*time.Second), 30 * time.Second, "too slow"},
		"starts fast":       {paced(lengthHeader(2<<20)+spaces(1<<20), " ", 5*time.Second), 30 * time.Second, "too slow"},
		"never ends":        {paced(okHeader+"\r\n", spaces(20<<10), 10*time.Second), 15 * time.Minute, "still sending after 15m"},
		"claims a terabyte": {paced(lengthHeader(1e12), spaces(20<<10), 10*time.Second), 15 * time.Minute, "within 12 hours"},
	} {
		for _, location := range []string{"https://example.test/k", "s3://bucket/k", "s3://bucket/prefix/", "ssm://name", "secretsmanager://name"} {
			for _, pooled := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s/%s/pooled=%t", name, location, pooled), func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) {
						s := newRawServer(t, c.answer)
						wantGivenUp(t, s, s.source(t, location, pooled), c.within, c.want)
						if n := s.requests.Load(); n != 1 {
							t.Errorf("it made %d requests", n)
						}
					})
				})
			}
		}
	}
}

func redirectTo(location string) string {
	return "HTTP/1.1 302 Found\r\nContent-Length: 0\r\nLocation: " + location + "\r\n\r\n"
}

func TestRedirectsShareOneTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newRawServer(t, func(w io.Writer, _ *http.Request) {
			time.Sleep(20 * time.Second)
			say(w, redirectTo("/again"))
		})
		wantGivenUp(t, s, s.source(t, "https://example.test/k", true), 30*time.Second, "counting its redirects")
	})
}

func TestEndlessListing(t *testing.T) {
	for want, gap := range map[string]time.Duration{"after 1000 pages": 100 * time.Millisecond, "after 15m": 20 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			s := newRawServer(t, func(w io.Writer, _ *http.Request) {
				time.Sleep(gap)
				say(w, fmt.Sprintf("%s\r\n<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>%d</NextContinuationToken></ListBucketResult>",
					okHeader, time.Now().UnixNano()))
			})
			wantGivenUp(t, s, s.source(t, "s3://bucket/prefix/", true), 15*time.Minute, want)
		})
	}
}

func TestFastEndlessAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newRawServer(t, paced(okHeader+"\r\n\"", spaces(1<<20), time.Second))
		wantGivenUp(t, s, s.source(t, "ssm://name", true), 20*time.Second, "does not end")
		s = newRawServer(t, paced(okHeader+"\r\n", spaces(1<<20), 10*time.Millisecond))
		wantGivenUp(t, s, s.source(t, "https://example.test/k", true), 25*time.Second, "still sending after 2 GiB")
	})
}

type slowWriter struct{}

func (slowWriter) Write(p []byte) (int, error) {
	time.Sleep(time.Hour)
	return len(p), nil
}

func TestLargeObjectOnASlowLink(t *testing.T) {
	for _, location := range []string{"https://example.test/k", "s3://bucket/k"} {
		synctest.Test(t, func(t *testing.T) {
			const size = 20 << 20 // which takes almost three hours
			s := newRawServer(t, paced(lengthHeader(size), spaces(40<<10), 20*time.Second))
			expect(t, s.reader(), s.source(t, location, true), spaces(size))
		})
	}
}

func TestSlowConsumerIsNotTheServersFault(t *testing.T) {
	for _, location := range []string{"https://example.test/k", "s3://bucket/k"} {
		synctest.Test(t, func(t *testing.T) {
			body := spaces(1 << 20)
			s := newRawServer(t, func(w io.Writer, _ *http.Request) { say(w, okHeader+"\r\n"+body) })
			r, src := s.reader(), s.source(t, location, true)
			if err := r.Copy(t.Context(), slowWriter{}, src, expect(t, r, src, body)); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestSlowHostKeepsNoOtherWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newRawServer(t, func(w io.Writer, r *http.Request) {
			switch {
			case r.Host == "slow.test":
				paced(lengthHeader(5000), " ", 5*time.Second)(w, r)
			case r.URL.Path == "/quick":
				say(w, lengthHeader(2)+"ok")
			default:
				say(w, redirectTo("https://slow.test"+r.URL.Path))
			}
		})
		r := s.reader()
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		var reading sync.WaitGroup
		for i := range 200 {
			reading.Go(func() {
				if _, err := r.Read(ctx, s.source(t, fmt.Sprint("https://example.test/", i), true)); !errors.Is(err, ctx.Err()) {
					t.Error(err)
				}
			})
		}
		synctest.Wait()
		began := time.Now()
		if expect(t, r, s.source(t, "https://example.test/quick", true), "ok"); time.Since(began) > 0 {
			t.Errorf("it waited for %s", time.Since(began))
		}
		cancel()
		reading.Wait()
	})
}
