//go:build e2e

package e2e

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// A call is one request that restack made.
type call struct {
	// Service is "cloudformation", "s3" and so on. Action is "UpdateStack", or for S3 the HTTP method.
	Service, Action string
	// Stack names the stack or stack set, even if it was asked for by id.
	Stack, Token string
	Bucket, Key  string
	// Caller is the access key id, which tells processes apart.
	Caller string
	// Form holds the arguments of a query API, or S3's query string.
	Form url.Values
}

type calls []call

func (cs calls) only(actions ...string) calls {
	return slices.DeleteFunc(slices.Clone(cs), func(c call) bool { return !slices.Contains(actions, c.Action) })
}

func (cs calls) where(keep func(call) bool) calls {
	return slices.DeleteFunc(slices.Clone(cs), func(c call) bool { return !keep(c) })
}

var readAction = regexp.MustCompile(`^(GET|HEAD|Get|Describe|List|Validate|AssumeRole|Receive)`)

// writes leaves out the calls known to change nothing.
func (cs calls) writes() calls {
	return slices.DeleteFunc(slices.Clone(cs), func(c call) bool { return readAction.MatchString(c.Action) || isPreview(c) })
}

// isPreview reports a call that changes no stack. ExecuteChangeSet would, and stays among the writes.
func isPreview(c call) bool { return c.Action == "CreateChangeSet" || c.Action == "DeleteChangeSet" }

func (cs calls) actions() []string {
	var actions []string
	for _, c := range cs {
		actions = append(actions, c.Action)
	}
	return actions
}

// A proxy records requests on their way to moto.
type proxy struct {
	mu  sync.Mutex
	log calls
	// admit may hold a recorded call, and returns false to cut its connection instead of passing it on.
	admit atomic.Pointer[func(call) bool]
}

func (p *proxy) intercept(admit func(call) bool) { p.admit.Store(&admit) }

// conditionalWrites admits one at a time, since moto checks the condition without a lock.
var conditionalWrites sync.Mutex

// cloudFormation admits one call at a time, since moto does not lock its stacks.
var cloudFormation sync.Mutex

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	c := parseCall(r, body)
	p.mu.Lock()
	p.log = append(p.log, c)
	p.mu.Unlock()
	if admit := p.admit.Load(); admit != nil && !(*admit)(c) {
		panic(http.ErrAbortHandler)
	}
	if !readAction.MatchString(c.Action) && r.Header.Get("If-Match")+r.Header.Get("If-None-Match") != "" {
		conditionalWrites.Lock()
		defer conditionalWrites.Unlock()
	}
	if c.Service == "cloudformation" {
		cloudFormation.Lock()
		defer cloudFormation.Unlock()
	}
	httputil.NewSingleHostReverseProxy(motoURL).ServeHTTP(w, r)
}

func (p *proxy) calls() calls {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.log)
}

var signedService = regexp.MustCompile(`Credential=([^/]+)/.*/([^/]+)/aws4_request`)

func parseCall(r *http.Request, body []byte) call {
	c := call{Service: "s3"} // the only service that takes unsigned requests
	if m := signedService.FindStringSubmatch(r.Header.Get("Authorization")); m != nil {
		c.Caller, c.Service = m[1], m[2]
	}
	if c.Service == "s3" {
		c.Action, c.Form = r.Method, r.URL.Query()
		c.Bucket, c.Key, _ = strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		return c
	}
	if _, action, ok := strings.Cut(r.Header.Get("X-Amz-Target"), "."); ok {
		c.Action = action
		return c
	}
	c.Form, _ = url.ParseQuery(string(body)) // a REST API has no form, and is logged by its path
	c.Action = cmp.Or(c.Form.Get("Action"), r.Method+" "+r.URL.Path)
	c.Token = cmp.Or(c.Form.Get("ClientRequestToken"), c.Form.Get("OperationId"))
	c.Stack = cmp.Or(c.Form.Get("StackName"), c.Form.Get("StackSetName"))
	if arn := strings.Split(c.Stack, "/"); len(arn) > 1 {
		c.Stack = arn[1]
	}
	return c
}
