package store

import (
	"context"
	"os"
	"os/user"
	"strconv"
	"sync"
)

// Actor is who asked for something, from where, and why.
type Actor struct {
	// Caller is an ARN, or else the name of a local user.
	Caller string `json:"caller,omitempty"`
	Host   string `json:"host,omitempty"`
	Reason string `json:"reason,omitempty"`
}

type reasonKey struct{}

// WithReason returns a context under which all that is logged has the reason.
func WithReason(ctx context.Context, reason string) context.Context {
	return context.WithValue(ctx, reasonKey{}, reason)
}

func reasonOf(ctx context.Context) string {
	reason, _ := ctx.Value(reasonKey{}).(string)
	return reason
}

// Actor says who this process is when it acts on a resource.
func (s *Store) Actor(ctx context.Context, key Key) Actor {
	actor := localActor()
	if actor.Reason = reasonOf(ctx); s.caller != nil {
		if caller := s.caller(key); caller != "" {
			actor.Caller = caller
		}
	}
	return actor
}

var localActor = sync.OnceValue(func() Actor {
	host, _ := os.Hostname() // the log does without
	name := "uid " + strconv.Itoa(os.Getuid())
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	// Everyone who steers a service does so as its user.
	if person := os.Getenv("SUDO_USER"); person != "" && person != name {
		name = person + " as " + name
	}
	return Actor{Caller: name, Host: host}
})
