package main

import (
	"context"
	"fmt"
	"unicode/utf8"

	"github.com/alecthomas/kong"

	"github.com/restack/restack/store"
)

// longestReason is what the log keeps of one, in bytes.
const longestReason = 1000

// reason gives a command --reason, and a context that carries it to the log.
type reason struct {
	Reason string `placeholder:"TEXT" help:"Why, for restack log."`
}

// AfterApply is called by kong.
func (r reason) AfterApply(ctx context.Context, command *kong.Context) error {
	if len(r.Reason) > longestReason || !utf8.ValidString(r.Reason) {
		return fmt.Errorf("--reason must be UTF-8 text of at most %d bytes", longestReason)
	}
	command.BindTo(store.WithReason(ctx, r.Reason), (*context.Context)(nil))
	return nil
}
