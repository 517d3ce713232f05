package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/secret"
)

const (
	attempts       = 4
	attemptTimeout = 10 * time.Second
	firstBackoff   = 250 * time.Millisecond
	maxRetryAfter  = 30 * time.Second
)

func (n *Notifier) send(ctx context.Context, t Target, m message) error {
	if t.TopicRegion() != "" {
		return n.publish(ctx, t, m)
	}
	body := m.body(t.Format)
	for try, backoff := 1, firstBackoff; ; try, backoff = try+1, backoff*3 {
		wait, again, err := n.post(ctx, t.URL, body)
		if !again || try == attempts {
			return err
		}
		select {
		case <-time.After(max(wait, backoff)):
		case <-ctx.Done():
			return err
		}
	}
}

// post also says whether another try may help, and how long the server wants before it.
func (n *Notifier) post(ctx context.Context, url string, body []byte) (wait time.Duration, again bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return 0, false, errors.New("the url is not valid")
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "restack")
	resp, err := n.client.Do(req)
	if err != nil {
		return 0, true, withoutURL(err)
	}
	_ = resp.Body.Close() // unread, since it may echo the URL
	code := resp.StatusCode
	if code/100 == 2 {
		return 0, false, nil
	}
	seconds, _ := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 16) // what is not a number is no wait
	again = code >= 500 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout
	return min(time.Duration(seconds)*time.Second, maxRetryAfter), again, fmt.Errorf("the webhook answered %d %s", code, http.StatusText(code))
}

// sameOrigin follows only a redirect that keeps the body, the scheme and the host.
func sameOrigin(req *http.Request, via []*http.Request) error {
	if first := via[0].URL; len(via) > 3 || req.Method != http.MethodPost || req.URL.Scheme != first.Scheme || req.URL.Host != first.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

// withoutURL names only the kind of a network error, whose text may hold any part of the URL.
func withoutURL(err error) error {
	var (
		dns     *net.DNSError
		cert    *tls.CertificateVerificationError
		errno   syscall.Errno
		network net.Error
	)
	switch {
	case errors.As(err, &dns):
		return errors.New("the webhook's host was not found")
	case errors.As(err, &cert):
		return errors.New("the webhook's certificate is not trusted")
	case errors.As(err, &errno):
		return errno
	case errors.Is(err, context.Canceled), errors.As(err, &network) && network.Timeout():
		return errors.New("the webhook did not answer in time")
	}
	return errors.New("the connection to the webhook failed")
}

// publish leaves retries to the SDK.
func (n *Notifier) publish(ctx context.Context, t Target, m message) error {
	ctx, cancel := context.WithTimeout(ctx, attempts*attemptTimeout)
	defer cancel()
	t.Identity.Region = t.TopicRegion()
	in := &sns.PublishInput{TopicArn: &t.URL, Subject: aws.String(m.subject()), Message: aws.String(string(m.body(t.Format)))}
	if strings.HasSuffix(t.URL, ".fifo") {
		in.MessageGroupId, in.MessageDeduplicationId = aws.String("restack"), &m.id
	}
	cfg, err := n.opts.Pool.Config(ctx, t.Identity)
	if err == nil {
		_, err = sns.NewFromConfig(cfg).Publish(ctx, in)
	}
	hidden := []string{t.URL}
	if t.Identity.ExternalID != "" {
		hidden = append(hidden, t.Identity.ExternalID)
	}
	if err != nil {
		return secret.Error(awsclient.Explain(err), hidden)
	}
	return nil
}
