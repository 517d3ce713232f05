package trigger_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/restack/restack/trigger"
)

func tagged(w http.ResponseWriter, r *http.Request, etag, body string) {
	w.Header().Set("ETag", etag)
	if etag != "" && r.Header.Get("If-None-Match") == etag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	say(w, body)
}

func TestOnlyAStrongRecentETagIsTrusted(t *testing.T) {
	for etag, want := range map[string]string{`"1"`: "old", `W/"1"`: "new", "": "new"} {
		synctest.Test(t, func(t *testing.T) {
			body := "old"
			opts := served(func(w http.ResponseWriter, r *http.Request) { tagged(w, r, etag, body) })
			src := trigger.Source{Location: parse(t, "https://example.test/k")}
			expect(t, trigger.NewReader(opts), src, "old")
			sets := &opts.Cache.(*cache).sets
			before := sets.Load()
			body = "new"
			time.Sleep(time.Minute)
			expect(t, trigger.NewReader(opts), src, want)
			if sets.Load() != before {
				t.Error("the cache was written needlessly")
			}
			time.Sleep(time.Hour)
			expect(t, trigger.NewReader(opts), src, "new")
		})
	}
}

func TestRedirects(t *testing.T) {
	var target string
	opts := served(func(w http.ResponseWriter, r *http.Request) {
		if own := r.URL.Host == "example.test"; own != (r.Header.Get("X-Token") != "") {
			t.Errorf("%s got headers %v", r.URL, r.Header)
		}
		if r.URL.Path == "/latest" {
			http.Redirect(w, r, target, http.StatusFound)
			return
		}
		tagged(w, r, `"same"`, r.URL.Path)
	})
	src := trigger.Source{Location: parse(t, "https://example.test/latest"), Headers: map[string]string{"X-Token": "secret"}}
	for _, target = range []string{"/v1", "/v1", "/v2", "https://cdn.example.test/v3"} {
		expect(t, trigger.NewReader(opts), src, target[len(target)-3:])
	}
	for _, target = range []string{"http://example.test/?secret", "http://127.0.0.1/", "/latest", "/%zz?secret", "ftp://example.test/"} {
		if _, err := trigger.NewReader(opts).Read(t.Context(), src); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", target, err)
		}
	}
}

func TestGzipIsDecodedBeforeTheLimit(t *testing.T) {
	body := strings.Repeat("a", 5000)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		zw := gzip.NewWriter(w)
		say(zw, body)
		_ = zw.Close()
	}))
	defer server.Close()
	r, loc := trigger.NewReader(trigger.Options{}), parse(t, server.URL)
	expectError(t, r, trigger.Source{Location: loc, MaxSize: 4999}, trigger.ErrTooLarge)
	expect(t, r, trigger.Source{Location: loc, MaxSize: 5000}, body)
}

func TestHTTPFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		r := trigger.NewReader(served(func(w http.ResponseWriter, r *http.Request) {
			switch calls++; {
			case r.URL.Path == "/missing":
				w.WriteHeader(http.StatusNotFound)
			case r.URL.Path == "/denied":
				w.WriteHeader(http.StatusForbidden)
			case r.URL.Path == "/short":
				w.Header().Set("Content-Length", "10")
			case calls < 3:
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			say(w, "body")
		}))
		at := func(path string) trigger.Source {
			return trigger.Source{Location: parse(t, "https://example.test"+path)}
		}
		expect(t, r, at("/flaky"), "body")
		expectError(t, r, at("/missing"), trigger.ErrNotFound)
		expectError(t, r, at("/denied"), trigger.ErrDenied)
		expectError(t, r, at("/short"), io.ErrUnexpectedEOF)
	})
}

func TestStalledBodyTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := &http.Client{Transport: transport(func(r *http.Request) (*http.Response, error) {
			body, w := io.Pipe()
			go func() {
				<-r.Context().Done()
				w.CloseWithError(r.Context().Err())
			}()
			return &http.Response{StatusCode: http.StatusOK, Body: body, ContentLength: -1}, nil
		})}
		src := trigger.Source{Location: parse(t, "https://example.test/k")}
		_, err := trigger.NewReader(trigger.Options{HTTPClient: client}).Read(t.Context(), src)
		if !strings.Contains(fmt.Sprint(err), "timed out") {
			t.Error(err)
		}
	})
}
