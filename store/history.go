package store

import "time"

// Result is how an entry of the history ended.
type Result string

// The results.
const (
	Succeeded Result = "succeeded"
	NoEffect  Result = "no_effect" // AWS found nothing to update
	Failed    Result = "failed"
	Adopted   Result = "adopted" // it already ran this revision
	Noted     Result = "noted"   // someone else's operation
)

// Entry is one line of a resource's history.
type Entry struct {
	Time    time.Time `json:"time"`
	Action  Action    `json:"action"`
	Result  Result    `json:"result"`
	Digest  string    `json:"digest,omitempty"`
	Token   string    `json:"token,omitempty"`
	Reasons []Reason  `json:"reasons,omitempty"`
	Message string    `json:"message,omitempty"`
	// By is who began it, if restack did.
	By Actor `json:"by,omitzero"`
}
