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
	"github.com/restack/restack/store"
)

type destroyCommand struct {
	Addresses []string `arg:"" optional:"" name:"address" sep:"none" help:"Only these. The default is all that the state holds."`
	Yes       bool     `short:"y" help:"Do not ask."`
}

func (c *destroyCommand) Run(ctx context.Context, a *app) error {
	records, err := a.records(ctx, c.Addresses...)
	if err != nil {
		return err
	}
	if len(records) == 0 {
		return a.print(nil, report.Style{})
	}
	state, err := a.findState(ctx, readWrite)
	if err != nil {
		return err
	}
	s, err := a.newSession(ctx, state)
	if err != nil {
		return err
	}
	var doomed []reconcile.Result
	for _, rec := range records {
		doomed = append(doomed, reconcile.Recorded(rec))
	}
	results, err := s.destroy(ctx, doomed, c.Yes)
	if err != nil {
		return err
	}
	return a.print(results, report.Style{})
}

func (s *session) destroy(ctx context.Context, doomed []reconcile.Result, yes bool) ([]reconcile.Result, error) {
	var keys []store.Key
	var lines []string
	for _, r := range doomed {
		keys, lines = append(keys, r.Key), append(lines, report.Name(r))
	}
	if err := s.confirm(ctx, "These will be deleted from AWS:", lines, yes); err != nil {
		return nil, err
	}
	return reconcile.New(s.state, 0).Destroy(ctx, s.pass, keys)
}

// confirm lists what is about to happen, and fails unless a person or --yes agrees.
func (a *app) confirm(ctx context.Context, heading string, lines []string, yes bool) error {
	if !yes || !a.Quiet {
		a.errs.Line(heading + "\n  " + strings.Join(lines, "\n  "))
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
