package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// A sample is one run.
type sample struct {
	usage
	calls calls
}

// A result is the runs of one tool on one row.
type result struct {
	row     row
	tool    string
	samples []sample
	load    string
}

// spread gives the least, the median and the greatest of a figure. Of two
// medians it takes the greater.
func spread[T cmp.Ordered](samples []sample, figure func(sample) T) (least, median, greatest T) {
	values := make([]T, len(samples))
	for i, s := range samples {
		values[i] = figure(s)
	}
	slices.Sort(values)
	return values[0], values[len(values)/2], values[len(values)-1]
}

func printTable(out io.Writer, results []result) error {
	slices.SortStableFunc(results, func(a, b result) int {
		return slices.Index(rows, a.row) - slices.Index(rows, b.row)
	})
	lines := []string{"Work\tTool\tMedian\tBest\tCPU\tCalls\tMemory\tLoad"}
	for _, r := range results {
		best, wall, _ := spread(r.samples, func(s sample) time.Duration { return s.Wall })
		_, cpu, _ := spread(r.samples, func(s sample) time.Duration { return s.CPU })
		_, _, calls := spread(r.samples, func(s sample) int { return s.calls.total() })
		_, _, peak := spread(r.samples, func(s sample) int64 { return s.Peak })
		lines = append(lines, fmt.Sprintf("%s\t%s\t%.2f s\t%.2f s\t%.2f s\t%d\t%.0f MB\t%s",
			r.row, r.tool, wall.Seconds(), best.Seconds(), cpu.Seconds(), calls, float64(peak)/1e6, r.load))
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if _, err := fmt.Fprintln(w, strings.Join(lines, "\n")); err != nil {
		return err
	}
	return w.Flush()
}

// loadAverage is that of the last minute, where the system tells it.
func loadAverage() string {
	data, err := os.ReadFile("/proc/loadavg")
	if err != nil {
		return "-"
	}
	load, _, _ := strings.Cut(string(data), " ")
	return load
}
