package store

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"filippo.io/age"
)

// A backup is an age file that holds one line of JSON for each item, still
// sealed, since age does not show who wrote a file.
type backupItem struct {
	Name   string `json:"name"`
	Sealed []byte `json:"sealed"`
}

// backupLabel is a stanza of the age header, which can be read without the key.
type backupLabel meta

const labelType = "restack-backup"

func (l *backupLabel) Wrap([]byte) ([]*age.Stanza, error) {
	return []*age.Stanza{{Type: labelType, Args: []string{strconv.Itoa(l.Format), l.Fingerprint}}}, nil
}

func (l *backupLabel) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	for _, s := range stanzas {
		if s.Type == labelType && len(s.Args) == 2 {
			l.Format, _ = strconv.Atoi(s.Args[0]) // zero says that it is no backup
			l.Fingerprint = s.Args[1]
		}
	}
	return nil, age.ErrIncorrectIdentity
}

func readLabel(file string) (label backupLabel, err error) {
	f, err := os.Open(file)
	if err != nil {
		return label, err
	}
	defer func() { _ = f.Close() }()
	_, _ = age.Decrypt(f, &label) // always fails, once it has shown the header
	switch {
	case label.Format < 1:
		err = errors.New("it is not a restack backup, or its start is damaged\nName a file that restack state backup wrote")
	case label.Format > newestFormat:
		err = fmt.Errorf("it has format %d, written by a newer restack; this one reads format %d\nUpgrade restack", label.Format, newestFormat)
	}
	return label, err
}

// readBackup verifies all of a backup, and returns its items unsealed, by name.
func readBackup(file string, k *key) (map[string][]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	body, err := age.Decrypt(bufio.NewReader(f), k.identity)
	items := map[string][]byte{}
	for lines := json.NewDecoder(body); err == nil; {
		var it backupItem
		if err = lines.Decode(&it); err == io.EOF { //nolint:errorlint // a wrapped EOF is a file cut short
			return items, nil
		}
		if err == nil {
			items[it.Name], err = k.verify(it.Name, it.Sealed)
		}
	}
	return nil, fmt.Errorf("it is %w: %w\nNothing was written. Use another backup", ErrDamaged, err)
}
