// Command bench measures a restack binary: beside Terraform on moto, and alone
// on the AWS double. docs/benchmarks.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A row is one piece of work.
type row struct {
	name    string
	stacks  int
	changed bool // one template is overwritten before each run
	onMoto  bool
}

var rows = []row{
	{name: "100", stacks: 100, onMoto: true},
	{name: "changed", stacks: 100, changed: true, onMoto: true},
	{name: "1000", stacks: 1000},
	{name: "10000", stacks: 10000},
}

func (r row) String() string {
	if r.changed {
		return fmt.Sprintf("1 of %d changed", r.stacks)
	}
	return fmt.Sprintf("%d stacks, nothing changed", r.stacks)
}

type options struct {
	restack, moto, terraform string
	rows                     []row
	runs                     int
	delay                    time.Duration
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) > 1 && args[0] == meterCommand {
		return meter(args[1:])
	}
	opts, err := parseFlags(args)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var results []result
	for _, f := range fleets(opts) {
		measured, err := f.measure(ctx, opts)
		results = append(results, measured...)
		if err != nil {
			return errors.Join(fmt.Errorf("%s: %w", f, err), printTable(os.Stdout, results))
		}
	}
	return printTable(os.Stdout, results)
}

func parseFlags(args []string) (options, error) {
	var opts options
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&opts.restack, "restack", "bin/restack", "the binary to measure")
	flags.StringVar(&opts.moto, "moto", "", "the directory that moto is installed in")
	flags.StringVar(&opts.terraform, "terraform", "", "the directory that Terraform is installed in; empty leaves it out")
	flags.IntVar(&opts.runs, "runs", 5, "runs of each row")
	flags.DurationVar(&opts.delay, "delay", 20*time.Millisecond, "added to every call")
	names := flags.String("rows", "100,changed,1000,10000", "the rows to measure")
	if err := flags.Parse(args); err != nil {
		return opts, err
	}
	if opts.runs < 1 {
		return opts, fmt.Errorf("-runs is %d\nGive 1 or more", opts.runs)
	}
	for name := range strings.SplitSeq(*names, ",") {
		i := slices.IndexFunc(rows, func(r row) bool { return r.name == name })
		if i < 0 {
			return opts, fmt.Errorf("-rows: there is no row %q\nChoose from %s", name, flags.Lookup("rows").DefValue)
		}
		if rows[i].onMoto && opts.moto == "" {
			return opts, fmt.Errorf("row %s needs moto\nRun make bench, or give -moto", name)
		}
		opts.rows = append(opts.rows, rows[i])
	}
	// Commands run in a directory of their own.
	for _, path := range []*string{&opts.restack, &opts.moto, &opts.terraform} {
		if *path == "" {
			continue
		}
		abs, err := filepath.Abs(*path)
		if err != nil {
			return opts, err
		}
		*path = abs
	}
	return opts, nil
}
