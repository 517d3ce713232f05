package main

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"slices"
)

const (
	bucket = "bench"
	region = "us-east-1"
)

func stackName(i int) string { return fmt.Sprintf("app-%d", i) }
func key(i int) string       { return fmt.Sprintf("templates/%d.yaml", i) }

func template(i, revision int) []byte {
	return fmt.Appendf(nil, `Resources:
  Topic:
    Type: AWS::SNS::Topic
    Properties:
      TopicName: topic-%d
      DisplayName: revision-%d
`, i, revision)
}

// A fleet is the stacks of one tool, on a server of their own. Its rows share the setup.
type fleet struct {
	tool   tool
	stacks int
	onMoto bool
	rows   []row
}

func (f fleet) String() string { return fmt.Sprintf("%s with %d stacks", f.tool.name(), f.stacks) }

func fleets(opts options) []fleet {
	var all []fleet
	for _, r := range opts.rows {
		tools := []tool{restack{opts.restack}}
		if r.onMoto && opts.terraform != "" {
			tools = append(tools, terraform{opts.terraform})
		}
		for _, t := range tools {
			i := slices.IndexFunc(all, func(f fleet) bool { return f.tool == t && f.stacks == r.stacks })
			if i < 0 {
				i = len(all)
				all = append(all, fleet{tool: t, stacks: r.stacks, onMoto: r.onMoto})
			}
			all[i].rows = append(all[i].rows, r)
		}
	}
	return all
}

// A site is a fleet that is being served.
type site struct {
	workspace
	backend   backend
	proxy     *proxy
	revisions []int // of each stack's template
}

func (f fleet) measure(ctx context.Context, opts options) ([]result, error) {
	fmt.Fprintf(os.Stderr, "Setting up %s\n", f)
	dir, err := f.tempDir()
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	var aws backend = newDouble()
	if f.onMoto {
		if aws, err = startMoto(ctx, opts.moto, dir); err != nil {
			return nil, err
		}
	}
	defer aws.stop()
	s := site{backend: aws, proxy: &proxy{next: aws}, revisions: make([]int, f.stacks)}
	server := httptest.NewServer(s.proxy)
	defer server.Close()
	s.workspace = workspace{dir: dir, endpoint: server.URL}

	for i := range f.stacks {
		if err := aws.put(ctx, key(i), template(i, 0)); err != nil {
			return nil, err
		}
	}
	if err := f.tool.create(ctx, s); err != nil {
		return nil, err
	}
	var results []result
	for _, r := range f.rows {
		res := result{row: r, tool: f.tool.name()}
		for range opts.runs {
			sample, err := s.runOnce(ctx, f.tool, r, opts)
			if err != nil {
				return results, fmt.Errorf("%s: %w", r, err)
			}
			fmt.Fprintf(os.Stderr, "  %s: %.2f s; %s\n", r, sample.Wall.Seconds(), sample.calls)
			res.samples = append(res.samples, sample)
		}
		res.load = loadAverage()
		results = append(results, res)
	}
	return results, nil
}

// tempDir keeps a large fleet's state in memory, since creating it syncs for every stack.
func (f fleet) tempDir() (string, error) {
	if !f.onMoto {
		if dir, err := os.MkdirTemp("/dev/shm", "restack-bench-"); err == nil {
			return dir, nil
		}
	}
	return os.MkdirTemp("", "restack-bench-")
}

// runOnce fails unless the tool did the row's work, no more and no less.
func (s site) runOnce(ctx context.Context, t tool, r row, opts options) (sample, error) {
	target, changedKey, writes := len(s.revisions)/2, "", 0
	if r.changed {
		s.revisions[target]++
		changedKey, writes = key(target), 1
		if err := s.backend.put(ctx, changedKey, template(target, s.revisions[target])); err != nil {
			return sample{}, err
		}
	}
	argv, err := t.prepare(s, changedKey)
	if err != nil {
		return sample{}, err
	}
	s.proxy.reset(opts.delay)
	used, err := s.metered(ctx, argv)
	if err != nil {
		return sample{}, err
	}
	calls := s.proxy.reset(0)
	if calls.writes() != writes {
		return sample{}, fmt.Errorf("%d writes to stacks, want %d: %s", calls.writes(), writes, calls)
	}
	return sample{usage: used, calls: calls}, s.checkDeployed(ctx, target)
}
