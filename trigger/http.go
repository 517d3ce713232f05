package trigger

import (
	"compress/gzip"
	"compress/zlib"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/hashing"
)

const (
	// hintLife bounds how long a server that reuses an ETag can hide a change.
	hintLife       = time.Hour
	connectTimeout = 10 * time.Second
	pingAfter      = 30 * time.Second
	maxRetryAfter  = 15 * time.Second
	maxRedirects   = 10
)

// defaultClient is shared so that connections outlive a Reader.
var defaultClient = &http.Client{Transport: &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
	TLSHandshakeTimeout: connectTimeout,
	ForceAttemptHTTP2:   true,
	HTTP2:               &http.HTTP2Config{SendPingTimeout: pingAfter},
	MaxIdleConnsPerHost: slotsPerHost,
	IdleConnTimeout:     90 * time.Second,
}}

// withoutRedirects leaves redirects to openHTTP: net/http would carry custom
// headers to other hosts, and an ETag to a URL that it does not belong to.
func withoutRedirects(client *http.Client) *http.Client {
	if client == nil {
		client = defaultClient
	}
	c := *client
	c.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &c
}

func (r *Reader) openHTTP(ctx context.Context, req request, known hint) (response, error) {
	u, err := url.Parse(req.Location.URL)
	if err != nil {
		return response{}, errors.New("the URL is not valid\nMake locations with Parse")
	}
	headers := req.Headers
	var read awsclient.ContentRead
	for range maxRedirects + 1 {
		if err := req.slot.moveTo(ctx, hostPort(u)); err != nil {
			return response{}, err
		}
		target, etag := hashing.Fields(u.String()), ""
		if req.conditional && known.holdsFor(target) {
			etag = known.Content.ETag
		}
		resp, err := r.get(ctx, &read, u, headers, etag) //nolint:bodyclose // decode hands it on, or discard closes it
		if err != nil {
			return response{}, err
		}
		if resp.StatusCode == http.StatusOK || resp.StatusCode == http.StatusNonAuthoritativeInfo {
			return decode(resp, httpHint(resp.Header, target, known))
		}
		discard(resp.Body)
		if resp.StatusCode == http.StatusNotModified && etag != "" {
			return response{hint: known}, nil
		}
		next, err := redirect(u, resp)
		if err != nil {
			return response{}, err
		}
		if hostPort(next) != hostPort(u) {
			headers = nil
		} else if next.User == nil {
			next.User = u.User
		}
		u = next
	}
	return response{}, fmt.Errorf("more than %d redirects\nUse the URL that they should end at", maxRedirects)
}

func (h hint) holdsFor(target string) bool {
	age := time.Since(h.Fetched)
	return h.usable() && h.Target == target && age >= 0 && age <= hintLife
}

func httpHint(header http.Header, target string, known hint) hint {
	modified, _ := http.ParseTime(header.Get("Last-Modified")) // zero if absent
	h := hint{Target: target, Fetched: time.Now().UTC(), Content: Content{
		ETag: header.Get("ETag"), Modified: modified.UTC(),
	}}
	if known.holdsFor(target) && known.Content.ETag == h.Content.ETag {
		h.Fetched = known.Fetched // not worth a write to the cache
	}
	return h
}

// get makes one of read's requests.
func (r *Reader) get(ctx context.Context, read *awsclient.ContentRead, u *url.URL, headers map[string]string, etag string) (*http.Response, error) {
	header, err := requestHeader(headers, etag)
	if err != nil {
		return nil, err
	}
	req := &http.Request{Method: http.MethodGet, URL: u, Header: header, Host: header.Get("Host")}
	resp, err := read.Do(r.http, req.WithContext(ctx))
	if err != nil {
		return nil, connectionError(err)
	}
	return resp, nil
}

func requestHeader(custom map[string]string, etag string) (http.Header, error) {
	header := http.Header{"User-Agent": {"restack"}}
	for name, value := range custom {
		value = strings.TrimSpace(value)
		if name == "" || strings.ContainsAny(name, ": \t\r\n") || strings.ContainsAny(value, "\r\n\x00") {
			return nil, errors.New("a header is not valid\nA name may hold no colon or space, and a value no line break")
		}
		header.Set(name, value)
	}
	for _, name := range []string{"If-None-Match", "If-Modified-Since", "Range"} {
		header.Del(name)
	}
	header.Set("Accept-Encoding", "gzip")
	if etag != "" {
		header.Set("If-None-Match", etag)
	}
	return header, nil
}

// connectionError drops the parts of net/http's errors that quote URLs.
func connectionError(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if strings.Contains(err.Error(), "Location header") {
		return errBadRedirect
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w\nCheck the host name, or set SSL_CERT_FILE for a private certificate authority", err)
	}
	return transientError{error: fmt.Errorf("%w\nCheck the host name and the network", err)}
}

var errBadRedirect = errors.New("the server redirects to something that is not an HTTP URL\nCheck the URL")

// redirect returns where resp points, or else the error that its status means.
func redirect(from *url.URL, resp *http.Response) (*url.URL, error) {
	location := resp.Header.Get("Location")
	if resp.StatusCode/100 != 3 || resp.StatusCode == http.StatusNotModified || location == "" {
		return nil, statusError(resp)
	}
	next, err := from.Parse(location)
	if err != nil || next.Host == "" || (next.Scheme != "https" && next.Scheme != "http") {
		return nil, errBadRedirect
	}
	if next.Scheme == "http" && (!isLoopback(from) || !isLoopback(next)) {
		return nil, fmt.Errorf("the server redirects to plain HTTP at %s\nUse a URL that stays on https://", next.Host)
	}
	return next, nil
}

func statusError(resp *http.Response) error {
	code := resp.StatusCode
	status := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", code, http.StatusText(code)))
	switch {
	case code == http.StatusNotFound, code == http.StatusGone:
		return fmt.Errorf("%w (HTTP %d)\nCheck the URL", ErrNotFound, code)
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return fmt.Errorf("%w (HTTP %d)\nCheck the URL and its headers, and that no token or signature has expired", ErrDenied, code)
	case code >= 500, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		return transientError{
			error: fmt.Errorf("the server answered %s\nTry again later", status),
			wait:  retryAfter(resp.Header.Get("Retry-After")),
		}
	}
	return fmt.Errorf("the server answered %s\nCheck the URL and its headers", status)
}

func retryAfter(value string) time.Duration {
	var wait time.Duration
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(value); err == nil {
		wait = time.Until(at)
	}
	return min(max(wait, 0), maxRetryAfter)
}

// decode undoes compression, so that the hash does not depend on it.
func decode(resp *http.Response, h hint) (response, error) {
	var decoded io.Reader
	var err error
	switch encoding := strings.ToLower(resp.Header.Get("Content-Encoding")); encoding {
	case "gzip", "x-gzip":
		decoded, err = gzip.NewReader(resp.Body)
	case "deflate":
		decoded, err = zlib.NewReader(resp.Body)
	case "br", "zstd", "compress":
		discard(resp.Body)
		return response{}, fmt.Errorf("the body is compressed with %s\nServe it plain or with gzip", encoding)
	default: // servers also put things like "utf-8" here
		return response{hint: h, body: resp.Body, length: resp.ContentLength}, nil
	}
	if err != nil {
		discard(resp.Body)
		return response{}, transientError{error: fmt.Errorf("decompress: %w\nCheck the server's Content-Encoding", err)}
	}
	return response{hint: h, body: decodedBody{decoded, resp.Body}, length: -1}, nil
}

type decodedBody struct {
	io.Reader
	io.Closer
}
