package notify

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/restack/restack/internal/addr"
	"github.com/restack/restack/store"
)

const (
	formatVersion = 1

	maxItems = 10
	// The rest are in bytes.
	maxItem    = 300
	maxError   = 2000
	maxBody    = 200_000 // SNS takes 256 KiB
	maxSlack   = 3800    // Slack splits what is over 4,000 characters
	maxSubject = 99      // SNS wants fewer than 100
)

type resource struct {
	Address string         `json:"address"`
	Name    string         `json:"name"`
	Account string         `json:"account"`
	Region  string         `json:"region"`
	Action  store.Action   `json:"action"`
	Digest  string         `json:"digest"`
	Reasons []store.Reason `json:"reasons"`
	Notes   []string       `json:"notes"`
	Error   string         `json:"error"`
}

type message struct {
	FormatVersion int        `json:"format_version"`
	Event         Event      `json:"event"`
	Block         string     `json:"block"`
	Resources     []resource `json:"resources"`
	// Omitted counts the resources that did not fit.
	Omitted int `json:"omitted"`

	id string
}

func newMessage(group []occurrence) message {
	m := message{FormatVersion: formatVersion, Event: group[0].event, Block: addr.Block(group[0].resource.Address)}
	var ids []string
	for _, o := range group {
		m.Resources, ids = append(m.Resources, o.resource), append(ids, o.resource.Address, o.id)
	}
	slices.SortStableFunc(m.Resources, func(a, b resource) int { return strings.Compare(a.Address, b.Address) })
	m.id = hash(m.Event, m.Block, strings.Join(ids, " "))
	return m
}

func (m message) body(format Format) []byte {
	if format == Slack {
		data, _ := json.Marshal(map[string]string{"text": m.slackText()}) // plain fields always encode
		return data
	}
	for {
		data, _ := json.Marshal(m) // as above
		if len(data) <= maxBody || len(m.Resources) == 0 {
			return data
		}
		keep := len(m.Resources) * maxBody / len(data)
		m.Resources, m.Omitted = m.Resources[:keep], m.Omitted+len(m.Resources)-keep
	}
}

func (m message) title() string {
	title := fmt.Sprintf("restack: %s %s", cut(m.Block, 60), m.Event)
	if len(m.Resources) > 1 {
		title += fmt.Sprintf(" (%d resources)", len(m.Resources))
	}
	return title
}

func (m message) subject() string {
	return cut(strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, m.title()), maxSubject)
}

var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func (m message) slackText() string {
	text := slackEscaper.Replace(m.title())
	for i, r := range m.Resources {
		line := "\n• " + slackEscaper.Replace(cut(r.summary(), 600))
		if len(text)+len(line) > maxSlack {
			return fmt.Sprintf("%s\nand %d more", text, len(m.Resources)-i)
		}
		text += line
	}
	return text
}

func (r resource) summary() string {
	var details []string
	if r.Action != store.None {
		details = append(details, string(r.Action))
	}
	if r.Error != "" {
		details = append(details, r.Error)
	}
	details = append(details, r.Notes...)
	for _, reason := range r.Reasons {
		details = append(details, reason.Input+" changed")
	}
	place := r.Address
	if r.Name != "" {
		place += fmt.Sprintf(" (%s, %s, %s)", r.Name, r.Account, r.Region)
	}
	return place + ": " + strings.Join(strings.Fields(strings.Join(details, "; ")), " ")
}

// cut shortens s to at most n bytes, between characters.
func cut(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return strings.ToValidUTF8(s[:n-3], "") + "..."
}
