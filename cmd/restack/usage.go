package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/restack/restack/internal/config"
)

// dropEmptyVariables makes RESTACK_JSON= mean unset, since CI systems pass an unset value on as an empty one.
func dropEmptyVariables(parser *kong.Kong) error {
	var errs []error
	for _, flag := range parser.Model.Flags {
		for _, name := range flag.Envs {
			if os.Getenv(name) == "" {
				errs = append(errs, os.Unsetenv(name))
			}
		}
	}
	return errors.Join(errs...)
}

// misuse explains a command line that could not be parsed.
func misuse(parser *kong.Kong, args []string, err error) error {
	help := "restack"
	if failed, ok := errors.AsType[*kong.ParseError](err); ok && failed.Context != nil {
		if len(args) == 0 {
			parser.Stdout = parser.Stderr
			return errors.Join(exitFailure, failed.Context.PrintUsage(false))
		}
		if command := failed.Context.Selected(); command != nil {
			help = command.FullPath()
		}
	}
	// The value of a K=V that lost its flag may be a secret.
	text := err.Error()
	for _, arg := range args {
		if key, value, _ := strings.Cut(arg, "="); value != "" {
			text = strings.ReplaceAll(text, arg, key+"=...")
		}
	}
	return fmt.Errorf("%s\nSee: %s --help", text, help)
}

var pairKey = regexp.MustCompile(`^[\w-]+=`)

// strayPair refuses a K=V in an address's place, before a later error can quote its value.
func strayPair(command *kong.Context) error {
	for _, step := range command.Path {
		if step.Positional == nil || step.Positional.Name != "address" {
			continue
		}
		addresses, ok := step.Positional.Target.Interface().([]string)
		if !ok {
			addresses = []string{step.Positional.Target.String()}
		}
		for _, address := range addresses {
			if key := pairKey.FindString(address); key != "" {
				return fmt.Errorf("%s... is not an address\nGive --var once for each variable", key)
			}
		}
	}
	return nil
}

// emptyFlag refuses what an unset shell variable leaves: --hold "" would hold nothing, and --digest "" approve anything.
func emptyFlag(command *kong.Context) error {
	for _, step := range command.Path {
		if step.Flag == nil {
			continue
		}
		var values []string
		switch given := command.FlagValue(step.Flag).(type) {
		case string:
			values = []string{given}
		case []string:
			values = given
		}
		if slices.ContainsFunc(values, func(v string) bool { return strings.Trim(v, " \t,") == "" }) {
			return fmt.Errorf("--%s is empty\nGive it a value, or leave it out", step.Flag.Name)
		}
	}
	return nil
}

func (g globals) checkRegion() error {
	if g.Region != "" && !config.IsRegion(g.Region) {
		return fmt.Errorf("--region: %q is not a region\nGive one such as us-east-1", g.Region)
	}
	return nil
}
