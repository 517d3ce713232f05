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
	Addresses   []string `arg:"" optional:"" name:"address" sep:"none" help:"Only these. The default is all that the state holds."`
	Yes         bool     `short:"y" help:"Do not ask."`
	concurrency `embed:""`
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
	s, err := a.newSession(ctx, state, nil)
	if err != nil {
		return err
	}
	var doomed []reconcile.Result
	var keys []store.Key
	for _, rec := range records {
		doomed, keys = append(doomed, reconcile.Result{Address: rec.Address, Key: rec.Key}), append(keys, rec.Key)
	}
	if err := a.confirmDeletion(ctx, doomed, c.Yes); err != nil {
		return err
	}
	results, err := reconcile.New(s.state, c.Concurrency).Destroy(ctx, s.pass, keys)
	s.progress.Close()
	if err != nil {
		return err
	}
	return a.print(results, report.Style{})
}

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
