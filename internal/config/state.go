package config

import (
	"fmt"
	"path/filepath"
	"strings"
)

// StatePath returns what Load would give as Config.State, and minds only the problems that affect it.
func StatePath(opts Options) (string, error) {
	if opts.State != "" {
		return givenState(opts.State)
	}
	m, err := parse(opts)
	if err != nil {
		return "", err
	}
	if m.lostState {
		return "", m.report(m.problems)
	}
	m.problems = nil
	unassigned := m.assign(opts)
	state := m.evaluator(nil).state()
	for _, v := range m.variables {
		if v.term != nil {
			m.add(unassigned...) // the value that it was meant to have may be among them
			break
		}
	}
	if err := m.report(m.problems); err != nil {
		return "", err
	}
	return state, nil
}

func (e *evaluator) state() string {
	m, location := e.module, defaultState
	if attr := m.settings["state"]; attr != nil {
		d := &decoder{}
		if s, ok := d.fixed(valueOf(attr, e.eval(attr.Expr, nil))); ok {
			location = s
			if !isStateLocation(s) {
				m.add(problemAt(attr.Expr.Range(), fmt.Sprintf("the state cannot be kept at %q", s), stateAdvice))
			}
		}
		m.add(d.problems...)
	}
	if strings.HasPrefix(location, "s3://") {
		return location
	}
	return absolute(m.dir, location)
}

const stateAdvice = `Give a file's path, or "s3://bucket/prefix".`

// isStateLocation takes s3:/bucket for a slip, since as a path it would quietly be a new state.
func isStateLocation(s string) bool {
	if rest, ok := strings.CutPrefix(s, "s3://"); ok {
		return strings.Trim(rest, "/") != ""
	}
	return s != "" && !strings.Contains(s, "://") && !strings.HasPrefix(strings.ToLower(s), "s3:")
}

func givenState(location string) (string, error) {
	if !isStateLocation(location) {
		return "", fmt.Errorf("the state cannot be kept at %q\n%s", location, stateAdvice)
	}
	if strings.Contains(location, "://") {
		return location, nil
	}
	return filepath.Abs(location)
}
