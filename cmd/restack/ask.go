package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/reconcile"
)

// confirmDeletion lists what is about to go, and fails unless a person or --yes
// agrees. A result with notes stands for the parts of it that they name.
func (a *app) confirmDeletion(ctx context.Context, doomed []reconcile.Result, yes bool) error {
	if !yes || !a.Quiet {
		a.errs.Line("These will be deleted from AWS:")
		for _, r := range doomed {
			if len(r.Notes) == 0 {
				a.errs.Line(" ", report.Name(r))
			}
			for _, part := range r.Notes {
				a.errs.Line(" ", report.Clean(part), "of", report.Name(r))
			}
		}
	}
	if yes {
		return nil
	}
	if !interactive() {
		return errors.New("nothing was deleted, since there is no terminal to ask on\nAdd --yes to go ahead")
	}
	if !a.ask(ctx, "Delete them?") {
		return errors.New("nothing was deleted")
	}
	return nil
}

func interactive() bool { return report.IsTerminal(os.Stdin) && report.IsTerminal(os.Stderr) }

func (a *app) ask(ctx context.Context, question string) bool {
	_, _ = fmt.Fprint(a.errs, question, " [y/N] ") // kept for Err
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // the end of input is a no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case text := <-answer:
		return text == "y" || text == "yes"
	case <-ctx.Done():
		a.errs.Line()
		return false
	}
}

// askToApprove reports whether a person at the terminal has released anything. No lock is held meanwhile.
func (s *session) askToApprove(ctx context.Context, results []reconcile.Result) (approved bool, err error) {
	if s.JSON || !interactive() {
		return false, nil
	}
	for _, r := range results {
		if r.Status != reconcile.Held || r.Approval.Digest == "" || s.asked[r.Key] == r.Approval || ctx.Err() != nil {
			continue
		}
		s.asked[r.Key] = r.Approval
		s.errs.Held(r)
		if s.errs.WarnUnpinned(r); s.ask(ctx, "Go ahead?") {
			if approved, err = true, approve(ctx, s.state, r); err != nil {
				return false, err
			}
		}
	}
	return approved, nil
}
