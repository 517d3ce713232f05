package awsfake

import (
	"encoding/json"
	"strings"
	"time"
)

// SetCalendar makes a Change Calendar that is closed until that time, and open from then on.
func (sc Scope) SetCalendar(name string, closedUntil time.Time) {
	defer sc.server.lock()()
	sc.region().calendars[name] = closedUntil
}

func (rg *region) getCalendarState(q *request) error {
	var in struct{ CalendarNames []string }
	if err := json.Unmarshal(q.body, &in); err != nil || len(in.CalendarNames) == 0 {
		return refusal(400, "ValidationException", "CalendarNames is required")
	}
	now := rg.server.clock.now.UTC()
	out := struct {
		State, AtTime      string
		NextTransitionTime string `json:",omitempty"`
	}{State: "OPEN", AtTime: now.Format(time.RFC3339)}
	for _, name := range in.CalendarNames {
		until, ok := rg.calendars[strings.TrimPrefix(name, rg.arn("ssm", "document/"))]
		if !ok {
			return refusal(400, "InvalidDocument", "Document with name %s does not exist.", name)
		}
		if until.After(now) {
			out.State, out.NextTransitionTime = "CLOSED", max(out.NextTransitionTime, until.UTC().Format(time.RFC3339))
		}
	}
	return q.replyJSON(out)
}
