package config

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/notify"
)

func TestNotifications(t *testing.T) {
	c := load(t, `
variable "hook" {
  sensitive = true
  default   = "https://hooks.slack.com/services/x"
}
notification "chat" { url = var.hook }
notification "topic" {
  url     = "arn:aws:sns:eu-west-1:123456789012:ops"
  on      = ["failed"]
  profile = "ops"
}`)
	want := []notify.Target{
		{Name: "chat", URL: "https://hooks.slack.com/services/x", On: notify.Events(), Format: notify.Slack},
		{Name: "topic", URL: "arn:aws:sns:eu-west-1:123456789012:ops", On: []notify.Event{notify.Failed}, Format: notify.JSON, Identity: awsclient.Identity{Profile: "ops"}},
	}
	if diff := cmp.Diff(want, c.Notifications); diff != "" {
		t.Error(diff)
	}
}

func TestBadNotificationHidesItsURL(t *testing.T) {
	const url = "url = \"https://example.com/hush\"\n"
	for body, want := range map[string]string{
		``:                                "has no url",
		`url = "http://example.com/hush"`: "must be an https://",
		`url = "https://example.com/hush`: "restack.hcl:",
		`url = ["https://a/hush"]`:        "must be a string",
		`uri = "https://a/hush"`:          `no argument "uri"`,
		`url = stack.a.outputs.URL`:       "must be known before",
		url + `on = ["done"]`:             `cannot be "done"`,
		url + `format = "xml"`:            `cannot be "xml"`,
		url + `profile = "p"`:             "only for an SNS topic",
		url + "}\nnotification \"n\" {":   "declared twice",
		"url = \"arn:aws:sns:eu-west-1:123456789012:hush\"\nregion = \"us-east-1\"": "not the topic's region",
	} {
		workIn(t, defaultPath, stackBlock("a")+"notification \"n\" {\n"+body+"\n}\n")
		if _, err := Load(Options{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v, want %q and no URL", body, err, want)
		}
	}
}
