package trigger

import (
	"encoding/json"
	"net/url"
	"slices"
)

// An event has the fields of every envelope that S3 events come in.
type event struct {
	Records []struct{ S3 eventSubject } // from S3
	Type    string                      // from SNS
	Message string
	Source  string // from EventBridge
	Detail  eventSubject
}

type eventSubject struct {
	Bucket struct{ Name string }
	Object struct{ Key string }
}

// ParseEvent returns the objects that an S3 event names, whether it came
// directly, through SNS or from EventBridge. Anything else gives none.
// The locations have no version, and are only a reason to look.
func ParseEvent(body []byte) []Location {
	var e event
	if json.Unmarshal(body, &e) != nil {
		return nil
	}
	if e.Type == "Notification" {
		return ParseEvent([]byte(e.Message))
	}
	var found []Location
	for _, record := range e.Records {
		found = append(found, record.S3.decoded())
	}
	if e.Source == "aws.s3" {
		// It is unclear whether EventBridge encodes keys, and a spare look is harmless.
		found = append(found, e.Detail.literal(), e.Detail.decoded())
	}
	// An empty key would stand for the whole bucket.
	return slices.Compact(slices.DeleteFunc(found, func(l Location) bool { return l.Bucket == "" || l.Key == "" }))
}

func (s eventSubject) literal() Location {
	return Location{Scheme: S3, Bucket: s.Bucket.Name, Key: s.Object.Key}
}

// decoded reads the key as form-encoded, if it can be.
func (s eventSubject) decoded() Location {
	l := s.literal()
	if key, err := url.QueryUnescape(l.Key); err == nil {
		l.Key = key
	}
	return l
}
