package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// The formats of the layout and of the sealing.
const (
	firstFormat = 1
	// gatedFormat differs only in that a program which knows no gates refuses it.
	gatedFormat  = 2
	newestFormat = gatedFormat
)

// UseGates raises the state's format, once, so that an older restack cannot write past a gate.
func (s *Store) UseGates(ctx context.Context) error { return s.wrap(s.raise(ctx, gatedFormat)) }

func (s *Store) raise(ctx context.Context, format int) error {
	for int(s.format.Load()) < format {
		if s.readOnly {
			return errReadOnly
		}
		it, err := s.backend.get(ctx, metaName)
		if err == nil {
			err = s.checkMeta(it.data)
		}
		if err != nil || int(s.format.Load()) >= format {
			return err
		}
		data, _ := json.Marshal(meta{format, s.key.fingerprint}) // plain fields always encode
		if _, err = s.backend.put(ctx, metaName, data, it.version); err == nil {
			s.format.Store(int64(format))
		} else if !errors.Is(err, errConflict) {
			return err
		}
	}
	return nil
}

// meta is the only item that is not sealed.
type meta struct {
	Format      int    `json:"format"`
	Fingerprint string `json:"key_fingerprint"`
}

func (s *Store) newMeta() []byte {
	data, _ := json.Marshal(meta{firstFormat, s.key.fingerprint}) // plain fields always encode
	return data
}

func parseMeta(data []byte) (meta, error) {
	var m meta
	if err := json.Unmarshal(data, &m); err != nil || m.Format < 1 {
		return m, fmt.Errorf("%w: it has no format version", ErrDamaged)
	}
	if m.Format > newestFormat {
		return m, fmt.Errorf("it has format %d, written by a newer restack; this one reads format %d\nUpgrade restack", m.Format, newestFormat)
	}
	return m, nil
}

func (s *Store) checkMeta(data []byte) error {
	m, err := parseMeta(data)
	if err == nil && m.Fingerprint != s.key.fingerprint {
		err = fmt.Errorf("wrong key: the state is sealed with key %s, but %s is key %s\nSet RESTACK_KEY to the key that the state was made with",
			m.Fingerprint, s.key.origin, s.key.fingerprint)
	}
	if err == nil {
		s.format.Store(int64(m.Format))
	}
	return err
}
