package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestSweepKeepsWhatIsUsedOrNew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := newFile(t)
		sum := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
		must(t, errors.Join(s.PutBlob(t.Context(), []byte("used")), s.PutBlob(t.Context(), []byte("unused"))))
		write(t, s, &Record{Key: Key{"k", "a", "r", "n"}, Revisions: []Revision{{Contents: []Content{{SHA256: sum("used")}}}}})
		must(t, s.Sweep(t.Context()))
		time.Sleep(sweepEvery)
		must(t, errors.Join(s.PutBlob(t.Context(), []byte("new")), s.Sweep(t.Context()), s.Sweep(t.Context())))
		for text, kept := range map[string]bool{"used": true, "new": true, "unused": false} {
			if data, err := s.Blob(t.Context(), sum(text)); kept && string(data) != text || !kept && !errors.Is(err, ErrNoBlob) {
				t.Errorf("%s: got %q, %v", text, data, err)
			}
		}
	})
}
