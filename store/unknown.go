package store

import (
	"bytes"
	"encoding/json"
	"slices"
)

// A newer restack may have added fields to a record. They stay when this one writes it.

// foreign is a record as it was stored, and as much of it as this program knows.
type foreign struct{ stored, known json.RawMessage }

// decode pays for the fields that it does not know only if there are any.
func (r *Record) decode(plain []byte) error {
	strict := json.NewDecoder(bytes.NewReader(plain))
	if strict.DisallowUnknownFields(); strict.Decode(r) == nil {
		return nil
	}
	*r = Record{version: r.version}
	if err := json.Unmarshal(plain, r); err != nil {
		return err
	}
	known, err := json.Marshal(r)
	r.foreign = &foreign{plain, known}
	return err
}

func (r *Record) encode() ([]byte, error) {
	plain, err := json.Marshal(r)
	if err != nil || r.foreign == nil {
		return plain, err
	}
	return r.foreign.restore(plain)
}

// restore adds the unknown fields to next. Those inside a value stay with it for as long as it is unchanged.
func (f *foreign) restore(next []byte) ([]byte, error) {
	var stored, known, fields map[string]json.RawMessage
	for _, pair := range []struct {
		data []byte
		into *map[string]json.RawMessage
	}{{f.stored, &stored}, {f.known, &known}, {next, &fields}} {
		if err := json.Unmarshal(pair.data, pair.into); err != nil {
			return nil, err
		}
	}
	for name, was := range stored {
		now, has := fields[name]
		switch _, isKnown := known[name]; {
		case !isKnown && !has, has && bytes.Equal(now, known[name]):
			fields[name] = was
		case has:
			fields[name] = restoreItems(was, known[name], now)
		}
	}
	return json.Marshal(fields)
}

func restoreItems(stored, known, next json.RawMessage) json.RawMessage {
	var was, knew, items []json.RawMessage
	if json.Unmarshal(stored, &was) != nil || json.Unmarshal(known, &knew) != nil || json.Unmarshal(next, &items) != nil || len(was) != len(knew) {
		return next
	}
	for i, item := range items {
		if j := slices.IndexFunc(knew, func(old json.RawMessage) bool { return bytes.Equal(old, item) }); j >= 0 {
			items[i] = was[j]
		}
	}
	data, _ := json.Marshal(items) // each has just been decoded
	return data
}
