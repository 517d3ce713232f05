package trigger

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func directEvent(keys ...string) string {
	var records []string
	for _, key := range keys {
		records = append(records, fmt.Sprintf(`{"eventName":"ObjectCreated:Put","s3":{"bucket":{"name":"b"},"object":{"key":%q,"size":1,"versionId":"v1"}}}`, key))
	}
	return `{"Records":[` + strings.Join(records, ",") + `]}`
}

func bridgeEvent(source, key string) string {
	return fmt.Sprintf(`{"source":%q,"detail-type":"Object Deleted","detail":{"bucket":{"name":"b"},"object":{"key":%q,"version-id":"v1"}}}`, source, key)
}

func throughSNS(body string) string { return fmt.Sprintf(`{"Type":"Notification","Message":%q}`, body) }

var eventCases = map[string]struct {
	body string
	keys []string
}{
	"direct":                   {directEvent("a.yaml", "d/b.zip"), []string{"a.yaml", "d/b.zip"}},
	"direct, encoded":          {directEvent("a+b%2B%C3%A9%2520"), []string{"a b+é%20"}},
	"direct, badly encoded":    {directEvent("100%"), []string{"100%"}},
	"direct, one without key":  {directEvent("", "a"), []string{"a"}},
	"EventBridge":              {bridgeEvent("aws.s3", "a"), []string{"a"}},
	"EventBridge, ambiguous":   {bridgeEvent("aws.s3", "a+b%21"), []string{"a+b%21", "a b!"}},
	"EventBridge, not encoded": {bridgeEvent("aws.s3", "100% a"), []string{"100% a"}},
	"EventBridge, not from S3": {bridgeEvent("aws.ec2", "a"), nil},
	"test message":             {`{"Service":"Amazon S3","Event":"s3:TestEvent","Bucket":"b"}`, nil},
	"subscription":             {`{"Type":"SubscriptionConfirmation","Message":"You have chosen"}`, nil},
	"empty":                    {"", nil},
	"text":                     {"hello", nil},
	"null":                     {"null", nil},
	"wrong types":              {`{"Records":7}`, nil},
	"empty records":            {`{"Records":[null,{}]}`, nil},
	"cut short":                {directEvent("a")[:60], nil},
}

func TestParseEvent(t *testing.T) {
	for name, c := range eventCases {
		var want []Location
		for _, key := range c.keys {
			want = append(want, Location{Scheme: S3, Bucket: "b", Key: key})
		}
		for route, body := range map[string]string{"bare": c.body, "through SNS": throughSNS(c.body)} {
			if got := ParseEvent([]byte(body)); !slices.Equal(got, want) {
				t.Errorf("%s, %s: got %v, want %v", name, route, got, want)
			}
		}
	}
}

func FuzzParseEvent(f *testing.F) {
	for _, c := range eventCases {
		f.Add([]byte(c.body))
		f.Add([]byte(throughSNS(c.body)))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, l := range ParseEvent(body) {
			if l.Bucket == "" || l.Key == "" || l != (Location{Scheme: S3, Bucket: l.Bucket, Key: l.Key}) {
				t.Errorf("%#v is not an S3 object", l)
			}
		}
	})
}
