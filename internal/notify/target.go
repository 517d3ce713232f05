package notify

import (
	"errors"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/restack/restack/internal/awsclient"
)

// Event is something that a target may want to hear of.
type Event string

// The events.
const (
	Updated Event = "updated"
	Failed  Event = "failed"
	Held    Event = "held"
	Waiting Event = "waiting"
)

// Events lists every event.
func Events() []Event { return []Event{Updated, Failed, Held, Waiting} }

// Format is the shape of a message.
type Format string

// The formats.
const (
	JSON  Format = "json"
	Slack Format = "slack"
)

// Target is where messages go.
type Target struct {
	// Name tells targets apart, in warnings and in the state.
	Name string
	// URL is a webhook or an SNS topic's ARN. It is a secret.
	URL    string
	On     []Event
	Format Format
	// Identity publishes to a topic, always in the topic's region.
	Identity awsclient.Identity
}

// String leaves out the URL.
func (t Target) String() string { return "notification." + t.Name }

var topicARN = regexp.MustCompile(`^arn:[a-z-]+:sns:([a-z0-9-]+):[0-9]{12}:[\w-]{1,256}(\.fifo)?$`)

// TopicRegion returns the region of the target's topic, or "" for a webhook.
func (t Target) TopicRegion() string {
	if match := topicARN.FindStringSubmatch(t.URL); match != nil {
		return match[1]
	}
	return ""
}

// NewTarget returns a target for every event, in the format that suits rawURL. Its error does not quote rawURL.
func NewTarget(name, rawURL string) (Target, error) {
	t := Target{Name: name, URL: rawURL, On: Events(), Format: JSON}
	if t.TopicRegion() != "" {
		return t, nil
	}
	u, err := url.Parse(rawURL)
	if err != nil || u.Hostname() == "" || strings.Contains(rawURL, " ") || u.Scheme != "https" && (u.Scheme != "http" || !isLoopback(u.Hostname())) {
		return t, errors.New("must be an https:// URL, an http:// URL on loopback, or an SNS topic's ARN")
	}
	if strings.EqualFold(u.Hostname(), "hooks.slack.com") {
		t.Format = Slack
	}
	return t, nil
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}
