package main

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// A proxy counts and delays the calls to a server.
type proxy struct {
	next http.Handler

	mu    sync.Mutex
	delay time.Duration
	calls calls
}

// reset sets the delay, and returns the calls since the last reset.
func (p *proxy) reset(delay time.Duration) calls {
	p.mu.Lock()
	defer p.mu.Unlock()
	counted := p.calls
	p.delay, p.calls = delay, calls{}
	return counted
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	name := action(r, body)

	p.mu.Lock()
	delay := p.delay
	if p.calls != nil {
		p.calls[name]++
	}
	p.mu.Unlock()

	time.Sleep(delay)
	p.next.ServeHTTP(w, r)
}

func action(r *http.Request, body []byte) string {
	if form, err := url.ParseQuery(string(body)); err == nil && form.Has("Action") {
		return form.Get("Action")
	}
	switch {
	case r.URL.Query().Has("list-type"):
		return "ListObjectsV2"
	case r.Method == http.MethodGet && r.Header.Get("If-None-Match") != "":
		return "conditional GET"
	}
	return r.Method
}

// calls counts requests by action.
type calls map[string]int

func (c calls) total() (n int) {
	for _, count := range c {
		n += count
	}
	return n
}

func (c calls) writes() int {
	return c["CreateStack"] + c["UpdateStack"] + c["DeleteStack"] + c["ExecuteChangeSet"]
}

func (c calls) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(c)) {
		parts = append(parts, fmt.Sprintf("%d %s", c[name], name))
	}
	return strings.Join(parts, ", ")
}
