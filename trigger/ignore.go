package trigger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/restack/restack/internal/text"
)

const ignoreFile = ".restackignore"

// ignoreList is one file in gitignore syntax.
type ignoreList struct {
	rules []ignoreRule
	// below leads from the zipped directory down to the file's, and above the other way.
	below, above string
}

type ignoreRule struct {
	glob            string
	negated, forDir bool
}

// inheritedIgnores reads the lists from top down to the parent of dir.
func inheritedIgnores(top, dir string) ([]ignoreList, error) {
	if top == "" {
		return nil, nil
	}
	rest, err := filepath.Rel(top, dir)
	if err != nil || !filepath.IsLocal(rest) {
		rest, _ = filepath.Rel(realPath(top), realPath(dir)) // "" on failure, which is not local
	}
	if rest == "." || !filepath.IsLocal(rest) {
		return nil, nil
	}
	var lists []ignoreList
	steps := strings.Split(filepath.ToSlash(rest), "/")
	for i, step := range steps {
		list, err := readIgnores(top)
		if err != nil {
			return nil, err
		}
		list.above = path.Join(steps[i:]...)
		lists, top = append(lists, list), filepath.Join(top, step)
	}
	return lists, nil
}

func readIgnores(dir string) (ignoreList, error) {
	var list ignoreList
	file := filepath.Join(dir, ignoreFile)
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return list, nil
	}
	if err == nil {
		data, err = text.Decode(data)
	}
	if err != nil {
		return list, fmt.Errorf("%s: %w", file, fileError(err))
	}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), "\n") {
		if strings.TrimSpace(line) == "" || line[0] == '#' {
			continue
		}
		rule := parseIgnoreRule(line)
		if !doublestar.ValidatePattern(rule.glob) { // to skip it would ship what it was meant to hide
			return list, fmt.Errorf("%s:%d: the pattern is not valid\nClose each [, or write it as \\[", file, i+1)
		}
		list.rules = append(list.rules, rule)
	}
	return list, nil
}

// literalBraces escapes what is special to doublestar but not to git.
var literalBraces = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`)

func parseIgnoreRule(line string) ignoreRule {
	var rule ignoreRule
	glob := strings.TrimRight(line, " ")
	if strings.HasSuffix(glob, `\`) && glob != line {
		glob += " "
	}
	glob, rule.negated = strings.CutPrefix(glob, "!")
	glob, rule.forDir = strings.CutSuffix(glob, "/")
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	if strings.HasSuffix(glob, "/**") {
		glob += "/*" // what is inside, not the directory itself
	}
	rule.glob = literalBraces.Replace(strings.TrimPrefix(glob, "/"))
	return rule
}

// ignored lets the last rule of the deepest list decide, as git does.
func ignored(lists []ignoreList, name string, isDir bool) bool {
	for _, list := range slices.Backward(lists) {
		relative := path.Join(list.above, strings.TrimPrefix(name, list.below+"/"))
		for _, rule := range slices.Backward(list.rules) {
			if (isDir || !rule.forDir) && doublestar.MatchUnvalidated(rule.glob, relative) {
				return !rule.negated
			}
		}
	}
	return false
}
