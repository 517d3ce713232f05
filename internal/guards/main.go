// Command guards disables each rule and each guard of the engine, one at a time,
// and fails if the tests still pass. It edits only a copy. Run it from the module's root.
//
//	go run ./internal/guards [-skip REGEXP] [-list] [NAME...]
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

func main() {
	skip := flag.String("skip", "", "leave out the tests that match `REGEXP`, as go test does")
	list := flag.Bool("list", false, "print the names, and run nothing")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	all, err := load(".", flag.Args())
	switch {
	case err != nil:
	case *list:
		fmt.Println(strings.Join(names(all), "\n"))
	default:
		err = run(ctx, os.Stdout, tester{root: ".", skip: *skip}, all)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "guards:", err)
		os.Exit(1)
	}
}

// mutant is the code with one thing disabled.
type mutant struct {
	name, file string
	// source is the edited file. It is empty for a rule that does nothing yet.
	source   string
	packages []string
}

// load makes the mutants that are named, or all of them.
func load(root string, wanted []string) ([]mutant, error) {
	all, err := ruleMutants(root)
	if err != nil {
		return nil, err
	}
	for _, g := range guards {
		m, err := g.mutant(root)
		if err != nil {
			return nil, err
		}
		all = append(all, m)
	}
	for _, name := range wanted {
		if !slices.Contains(names(all), name) {
			return nil, fmt.Errorf("no rule or guard is named %q\nList the names with -list", name)
		}
	}
	return slices.DeleteFunc(all, func(m mutant) bool { return len(wanted) > 0 && !slices.Contains(wanted, m.name) }), nil
}

func names(mutants []mutant) (all []string) {
	for _, m := range mutants {
		all = append(all, m.name)
	}
	return all
}

func run(ctx context.Context, out io.Writer, t tester, mutants []mutant) error {
	took, err := t.baseline(ctx, mutants)
	if err != nil {
		return err
	}
	var unproven []string
	for _, m := range mutants {
		word, detail := "empty", "it has nothing to disable"
		if m.source != "" {
			by, err := t.catch(ctx, m, took)
			switch word, detail = "caught", by; {
			case ctx.Err() != nil:
				return ctx.Err()
			case err != nil:
				word, detail, unproven = "ERROR", err.Error(), append(unproven, m.name)
			case by == "":
				word, detail, unproven = "MISSED", "the tests pass without it", append(unproven, m.name)
			}
		}
		_, _ = fmt.Fprintf(out, "%-6s  %-28s  %s\n", word, m.name, detail)
	}
	if unproven != nil {
		return fmt.Errorf("%d of %d were not caught: %s", len(unproven), len(mutants), strings.Join(unproven, " "))
	}
	return nil
}
