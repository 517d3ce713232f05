package trigger

import (
	"errors"
	"fmt"
	"time"
)

// A Reader's errors wrap these where they apply.
var (
	// ErrNotFound means that nothing is at the location.
	ErrNotFound = errors.New("not found")
	// ErrDenied means that reading is not allowed. S3 may also mean a missing key by it.
	ErrDenied = errors.New("access denied")
	// ErrTooLarge means that the content exceeds Source.MaxSize.
	ErrTooLarge = errors.New("too large")
	// ErrMoved means that the location no longer holds the content asked for.
	ErrMoved = errors.New("content changed")
)

var errEndless = fmt.Errorf("%w: the server is still sending after %d GiB, and has not said how much there is\n"+
	"Check that the location is a file. If it is a large one, serve it uncompressed and with its Content-Length", ErrTooLarge, maxUnsized>>30)

func readError(loc Location, err error) error { return fmt.Errorf("read %s: %w", loc, err) }

func tooLarge(limit int64) error {
	return fmt.Errorf("%w: more than %d bytes\nCheck that this is the right location", ErrTooLarge, limit)
}

func checkSize(src Source, size int64) error {
	if src.MaxSize > 0 && size > src.MaxSize {
		return tooLarge(src.MaxSize)
	}
	return nil
}

func moved(want, got Content) error {
	return fmt.Errorf("%w: its SHA-256 was %.12s and is now %.12s\nRun again to use the new content", ErrMoved, want.SHA256, got.SHA256)
}

// transientError is a failure that another attempt may not meet.
type transientError struct {
	error
	wait time.Duration // the least pause that the server asked for
}

func (e transientError) Unwrap() error { return e.error }
