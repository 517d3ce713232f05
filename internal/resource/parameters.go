package resource

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/internal/text"
	"github.com/restack/restack/reconcile"
)

// checkParameters reports what CloudFormation would refuse, and never quotes a secret.
func checkParameters(given map[string]reconcile.Text, t template.Summary, kept map[string]string, partial bool) error {
	var declared, missing []string
	var errs []error
	for _, p := range t.Parameters {
		declared = append(declared, p.Name)
		v, isSet := given[p.Name]
		_, isKept := kept[p.Name]
		switch {
		case !isSet && p.Default == nil && !isKept && !partial:
			missing = append(missing, p.Name)
		case isSet && !v.Unknown && p.Type == "String" && len(p.AllowedValues) > 0 && !p.NoEcho && !allowed(p, v.Value):
			errs = append(errs, fmt.Errorf("parameter %s has a value that the template does not allow\nUse one of: %s", p.Name, strings.Join(p.AllowedValues, ", ")))
		}
	}
	if len(missing) > 0 {
		errs = append(errs, fmt.Errorf("the template needs a value for %s\nSet that in parameters (or with -p %s=VALUE)", strings.Join(missing, ", "), missing[0]))
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(declared, name) && !t.OpenParameters {
			errs = append(errs, unknownParameter(name, declared))
		}
	}
	return errors.Join(errs...)
}

// allowed leaves the last word to CloudFormation where YAML may have read a listed value as another type.
func allowed(p template.Parameter, value string) bool {
	return slices.ContainsFunc(p.AllowedValues, func(v string) bool {
		return v == value || isBoolean(v) && isBoolean(value)
	})
}

// lossy matches what AWS returns as question marks in a template.
var lossy = regexp.MustCompile(`[?[:^ascii:]]+`)

// isDefault allows for a YAML default of True reading back as true, and for one that AWS has returned.
func isDefault(value, fallback string) bool {
	return value == fallback || isBoolean(value) && strings.EqualFold(value, fallback) ||
		strings.Contains(fallback, "?") && lossy.ReplaceAllString(value, "?") == lossy.ReplaceAllString(fallback, "?")
}

func isBoolean(s string) bool {
	return slices.Contains([]string{"true", "false", "yes", "no", "on", "off"}, strings.ToLower(s))
}

func unknownParameter(name string, declared []string) error {
	advice := "It has no parameters"
	if like := text.Suggest(name, declared); like != "" {
		advice = "Did you mean " + like + "?"
	} else if len(declared) > 0 {
		advice = "It has: " + strings.Join(declared, ", ")
	}
	return fmt.Errorf("the template has no parameter %s\n%s", name, advice)
}

// checkCapabilities never grants one: that is the user's decision.
func checkCapabilities(granted, needed []string) error {
	missing := slices.DeleteFunc(slices.Clone(needed), func(c string) bool {
		return slices.Contains(granted, c) || c == "CAPABILITY_IAM" && slices.Contains(granted, "CAPABILITY_NAMED_IAM")
	})
	if len(missing) == 0 {
		return nil
	}
	all := slices.Sorted(slices.Values(append(missing[:len(missing):len(missing)], granted...)))
	return fmt.Errorf("the template needs %s\nIf you agree, set capabilities = [\"%s\"] (or --capabilities %s)",
		strings.Join(missing, " and "), strings.Join(all, `", "`), strings.Join(all, ","))
}

// withNoEcho marks as secret the parameters that the template hides, and those
// that it does not declare, each of which may be a misspelt secret.
func withNoEcho(given map[string]reconcile.Text, t template.Summary) map[string]reconcile.Text {
	marked := make(map[string]reconcile.Text, len(given))
	for name, v := range given {
		v.Secret = v.Secret || !slices.ContainsFunc(t.Parameters, func(p template.Parameter) bool { return p.Name == name && !p.NoEcho })
		marked[name] = v
	}
	return marked
}

// SecretTexts lists the values that are secret and known.
func SecretTexts(values map[string]reconcile.Text) []string {
	var secrets []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if v := values[key]; v.Secret && !v.Unknown {
			secrets = append(secrets, v.Value)
		}
	}
	return secrets
}
