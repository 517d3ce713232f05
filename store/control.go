package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

const (
	controlPrefix = "controls/"
	markPrefix    = "marks/"
)

// Control is what a person has asked for a resource. It is stored apart from
// the record and needs no lock, so it takes effect even during an operation.
type Control struct {
	// Address labels a resource that may have no record.
	Address string `json:"address"`
	Paused  bool   `json:"paused,omitempty"`
	// Destroyed keeps a daemon from creating again what a person has deleted.
	Destroyed bool `json:"destroyed,omitempty"`
	// Pruned stands in for the author of a record that has been pruned.
	Pruned   Author   `json:"pruned,omitzero"`
	Approval Approval `json:"approval,omitzero"`
	Rollback Rollback `json:"rollback,omitzero"`
	// PauseReason and RollbackReason are kept by [Store.Steer] for as long as what they explain.
	PauseReason    string `json:"pause_reason,omitempty"`
	RollbackReason string `json:"rollback_reason,omitempty"`
	// AllPaused says that Paused stands for the control of [Everything]. It is never stored.
	AllPaused bool `json:"-"`
}

// Everything is the key of the control whose pause covers every resource, even a new one.
func Everything() Key { return Key{Kind: "all"} }

// Under returns c as it is in force, given the control of [Everything].
func (c Control) Under(everything Control) Control {
	if everything.Paused {
		c.Paused, c.AllPaused, c.PauseReason = true, true, cmp.Or(everything.PauseReason, c.PauseReason)
	}
	return c
}

// Control returns a resource's control as it is in force.
func (s *Snapshot) Control(key Key) Control { return s.Controls[key].Under(s.Controls[Everything()]) }

// Approval releases the [Hold] with this digest and stamp.
type Approval struct {
	Digest string `json:"digest"`
	Stamp  string `json:"stamp"`
}

// Rollback keeps a resource on an earlier revision until what it left has changed.
type Rollback struct {
	// To is the earlier revision's digest.
	To string `json:"to"`
	// Inputs names, as a JSON list, the inputs that differed from it. Left is the digest of those alone.
	Inputs string `json:"inputs"`
	Left   string `json:"left"`
}

// Control reads a resource's control, which is zero if there is none.
func (s *Store) Control(ctx context.Context, key Key) (Control, error) {
	if s.absent {
		return Control{}, nil
	}
	it, err := s.backend.get(ctx, controlPrefix+key.String())
	if errors.Is(err, errAbsent) {
		return Control{}, nil
	}
	if err != nil {
		return Control{}, s.wrap(err)
	}
	return s.decodeControl(it), nil
}

// decodeControl takes a damaged one for a pause, which is the safe guess, and which resume mends.
func (s *Store) decodeControl(it item) (c Control) {
	if plain, err := s.key.open(it.name, it.data); err != nil || json.Unmarshal(plain, &c) != nil {
		return Control{Paused: true}
	}
	return c
}

// Controls reads every control.
func (s *Store) Controls(ctx context.Context) (map[Key]Control, error) {
	controls := map[Key]Control{}
	if s.absent {
		return controls, nil
	}
	return controls, s.wrap(s.backend.list(ctx, []string{controlPrefix}, func(it item) error {
		s.addControl(controls, it)
		return nil
	}))
}

func (s *Store) addControl(controls map[Key]Control, it item) {
	if key, ok := parseKey(strings.TrimPrefix(it.name, controlPrefix)); ok {
		controls[key] = s.decodeControl(it)
	}
}

// Steer changes a resource's control. It may call change more than once.
func (s *Store) Steer(ctx context.Context, key Key, change func(*Control)) error {
	return s.swap(ctx, controlPrefix+key.String(), func(it item) ([]byte, bool) {
		var before Control
		if it.version != "" {
			before = s.decodeControl(it)
		}
		c := before
		change(&c)
		if c.explain(before, reasonOf(ctx)); c == (Control{Address: c.Address}) {
			return nil, it.version != ""
		}
		plain, _ := json.Marshal(c) // plain fields always encode
		return plain, c != before
	})
}

// explain gives a new pause or rollback the reason, and lets one that goes on keep its own.
func (c *Control) explain(before Control, reason string) {
	switch {
	case !c.Paused:
		c.PauseReason = ""
	case !before.Paused:
		c.PauseReason = reason
	default:
		c.PauseReason = cmp.Or(c.PauseReason, before.PauseReason)
	}
	switch c.Rollback.To {
	case "":
		c.RollbackReason = ""
	case before.Rollback.To:
		c.RollbackReason = before.RollbackReason
	default:
		c.RollbackReason = reason
	}
}

// Mark sets a note that all processes share, and reports whether that changed
// it, so that one of them acts on an event. An empty value removes the note.
func (s *Store) Mark(ctx context.Context, name, value string) (changed bool, err error) {
	err = s.swap(ctx, markPrefix+url.PathEscape(name), func(it item) ([]byte, bool) {
		before, _ := s.key.open(it.name, it.data) // a missing or damaged note is empty
		changed = string(before) != value
		return []byte(value), changed
	})
	return changed && err == nil, err
}

// swap replaces an item with what next makes of it, if next wants to. No bytes remove it.
func (s *Store) swap(ctx context.Context, name string, next func(item) (plain []byte, write bool)) error {
	if s.readOnly {
		return s.wrap(errReadOnly)
	}
	for range 20 {
		it, err := s.backend.get(ctx, name)
		if err != nil && !errors.Is(err, errAbsent) {
			return s.wrap(err)
		}
		switch plain, write := next(it); {
		case !write:
			return nil
		case len(plain) == 0:
			err = s.backend.remove(ctx, name, it.version)
		default:
			_, err = s.backend.put(ctx, name, s.key.seal(name, plain), it.version)
		}
		if !errors.Is(err, errConflict) {
			return s.wrap(err)
		}
	}
	return s.wrap(fmt.Errorf("write %s: %w", name, errConflict))
}

// Local reports whether reading the state costs no network call.
func (s *Store) Local() bool {
	_, local := s.backend.(*boltBackend)
	return local
}
