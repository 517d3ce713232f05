package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"filippo.io/age"
)

// Backup writes the state to file, whole or not at all, encrypted to the state's key.
// Others may use the state meanwhile. A damaged record is an error. Other damage
// is saved as the state reads it, a control as a pause and the rest as missing, and is described in warnings.
func (s *Store) Backup(ctx context.Context, file string) (warnings []string, err error) {
	if err := s.mayReplace(file); err != nil {
		return nil, fmt.Errorf("back up to %s: %w\nChoose another name", file, err)
	}
	tmp, err := os.CreateTemp(filepath.Dir(file), ".restack-backup-*")
	if err != nil {
		return nil, fmt.Errorf("back up to %s: %w", file, err)
	}
	defer func() { _, _ = tmp.Close(), os.Remove(tmp.Name()) }()
	if warnings, err = s.writeBackup(ctx, tmp); err != nil {
		return nil, fmt.Errorf("back up state %s: %w", s.path, err)
	}
	if err = tmp.Sync(); err == nil {
		err = os.Rename(tmp.Name(), file)
	}
	if err != nil {
		return nil, fmt.Errorf("back up to %s: %w", file, err)
	}
	return warnings, syncPath(filepath.Dir(file))
}

// mayReplace lets a backup replace only another, which keeps every state and key safe under any name.
func (s *Store) mayReplace(file string) error {
	if db, ok := s.backend.(*boltBackend); ok {
		own, target := Files(realPath(db.path)), realPath(file)
		if slices.Contains(own, target) || slices.Contains(own, filepath.Dir(target)) {
			return errors.New("that name belongs to the state")
		}
	}
	if info, err := os.Stat(file); err == nil {
		if !info.Mode().IsRegular() {
			return errors.New("it is not a regular file")
		}
		if _, err := readLabel(file); err != nil && info.Size() > 0 {
			return errors.New("it exists, and is not a backup")
		}
	}
	return nil
}

// realPath resolves the directory of a file that need not exist.
func realPath(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(dir, filepath.Base(path))
	}
	return path
}

func (s *Store) writeBackup(ctx context.Context, w io.Writer) (warnings []string, err error) {
	body, err := age.Encrypt(w, s.key.identity.Recipient(), &backupLabel{max(firstFormat, int(s.format.Load())), s.key.fingerprint})
	if err != nil {
		return nil, err
	}
	lines := json.NewEncoder(body)
	err = s.walk(ctx, func(it item) error {
		_, err := s.key.verify(it.name, it.data)
		switch {
		case err == nil:
			return lines.Encode(backupItem{it.name, it.data})
		case strings.HasPrefix(it.name, recordPrefix):
			return fmt.Errorf("%w\nRestore an earlier backup, or drop the record with: restack state forget %s", err, strings.TrimPrefix(it.name, recordPrefix))
		}
		if _, named := parseKey(strings.TrimPrefix(it.name, controlPrefix)); named && strings.HasPrefix(it.name, controlPrefix) {
			warnings = append(warnings, err.Error()+", and is saved as a pause")
			plain, _ := json.Marshal(Control{Paused: true}) // plain fields always encode
			return lines.Encode(backupItem{it.name, s.key.seal(it.name, plain)})
		}
		warnings = append(warnings, err.Error()+", and is left out")
		return nil
	})
	return warnings, errors.Join(err, body.Close())
}
