package config

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/stackset"
	"github.com/restack/restack/reconcile"
)

var (
	unitForm     = form{regexp.MustCompile(`^(ou-[a-z0-9]{4,32}-[a-z0-9]{8,32}|r-[a-z0-9]{4,32})$`), "the id of an organizational unit or a root, such as ou-ab12-cd34ef56"}
	roleNameForm = form{regexp.MustCompile(`^[\w+=,.@/-]{1,64}$`), "a role's name, not its ARN"}
)

const delegatedAdmin = "DELEGATED_ADMIN"

// stackSetArguments come on top of templateArguments.
var stackSetArguments = []argument[stackset.Spec]{
	{"regions", func(d *decoder, v value, s *stackset.Spec) { s.Targets.Regions = d.targets(v, regionForm, s) }},
	{"accounts", func(d *decoder, v value, s *stackset.Spec) { s.Targets.Accounts = d.targets(v, accountForm, s) }},
	{"organizational_units", func(d *decoder, v value, s *stackset.Spec) { s.Targets.Units = d.targets(v, unitForm, s) }},
	{"auto_deployment", func(d *decoder, v value, s *stackset.Spec) { s.AutoDeployment = d.flag(v) }},
	{"call_as", setCallAs},
	{"administration_role_arn", func(d *decoder, v value, s *stackset.Spec) { s.AdminRole = d.formed(v, roleForm) }},
	{"execution_role_name", func(d *decoder, v value, s *stackset.Spec) { s.ExecutionRole = d.formed(v, roleNameForm) }},
	{"execution_role_template", func(d *decoder, v value, s *stackset.Spec) {
		s.RoleTemplate = d.text(v)
		s.RoleTemplate.Value = strings.ReplaceAll(s.RoleTemplate.Value, "\r\n", "\n") // or the digest would depend on the checkout
	}},
	{"max_concurrent_count", func(d *decoder, v value, s *stackset.Spec) {
		s.Preferences.ConcurrentCount = d.between(v, 1, math.MaxInt32)
	}},
	{"max_concurrent_percentage", func(d *decoder, v value, s *stackset.Spec) { s.Preferences.ConcurrentPercent = d.between(v, 1, 100) }},
	{"failure_tolerance_count", func(d *decoder, v value, s *stackset.Spec) {
		s.Preferences.ToleranceCount = d.between(v, 0, math.MaxInt32)
	}},
	{"failure_tolerance_percentage", func(d *decoder, v value, s *stackset.Spec) { s.Preferences.TolerancePercent = d.between(v, 0, 100) }},
	{"region_concurrency", func(d *decoder, v value, s *stackset.Spec) {
		s.Preferences.RegionConcurrency = d.oneOf(v, "PARALLEL", "SEQUENTIAL")
	}},
}

func stackSetKind() *kind {
	return &kind{
		name: stackset.KindName, resource: true,
		arguments: slices.Concat(argumentNames(templateArguments), argumentNames(stackSetArguments), gateArguments, commonArguments),
		fields:    []string{"id"},
		check:     func(d *decoder) { decodeStackSet(d) },
		bind: resolving(decodeStackSet, func(env Env, spec stackset.Spec, session *awsclient.Session) reconcile.Spec {
			spec.Session = session
			return env.StackSets.Bind(spec)
		}),
	}
}

func decodeStackSet(d *decoder) stackset.Spec {
	var spec stackset.Spec
	decodeInto(d, stackSetArguments, &spec)
	d.require("regions", "us-east-1")
	d.chooseModel(&spec)
	if p := spec.Preferences; p.ConcurrentCount != nil && p.ConcurrentPercent != nil {
		d.refuse(d.instance.argument("max_concurrent_percentage"), "cannot go with max_concurrent_count", "Keep one of them.")
	}
	if p := spec.Preferences; p.ToleranceCount != nil && p.TolerancePercent != nil {
		d.refuse(d.instance.argument("failure_tolerance_percentage"), "cannot go with failure_tolerance_count", "Keep one of them.")
	}
	// This comes last, since it sums up what is secret or unknown.
	each := decodeStack(d, templateArguments)
	if each.Policy.Value != "" {
		d.refuse(d.instance.argument("parameters_file"), "has a StackPolicy, which a stack set cannot have", "Take it out of the file.")
	}
	spec.Templated, spec.CancelOnTimeout = each.Templated, each.CancelOnTimeout
	return spec
}

// chooseModel goes by which list is given. Beside the other, an empty one opts out of a default.
func (d *decoder) chooseModel(s *stackset.Spec) {
	in := d.instance
	accounts, units := d.evaluator.finish(in.argument("accounts").term), d.evaluator.finish(in.argument("organizational_units").term)
	hasAccounts := len(s.Targets.Accounts) > 0 || !accounts.value.IsWhollyKnown()
	hasUnits := len(s.Targets.Units) > 0 || !units.value.IsWhollyKnown()
	s.ServiceManaged = hasUnits || accounts.isNull()
	switch {
	case accounts.isNull() && units.isNull():
		d.problems = append(d.problems, problemAt(in.block.at, in.address+" has no accounts or organizational_units", `Add one, such as accounts = ["123456789012"].`))
	case len(s.Targets.Accounts) > 0 && len(s.Targets.Units) > 0:
		d.refuse(in.argument("accounts"), "cannot go with organizational_units", "Keep one of them.")
	case hasAccounts && hasUnits: // not yet known
	case s.ServiceManaged && s.AdminRole.Value != "":
		d.refuse(in.argument("administration_role_arn"), "cannot go with organizational_units", "AWS provides that role for a service-managed set.")
	case !s.ServiceManaged && s.AutoDeployment != nil:
		d.refuse(in.argument("auto_deployment"), "needs organizational_units", "")
	case s.RoleTemplate.Value != "" && (!s.ServiceManaged || s.ExecutionRole == reconcile.Text{}):
		d.refuse(in.argument("execution_role_template"), "needs organizational_units and execution_role_name", "Name the role that it makes, which must start with stacksets-exec-custom-.")
	case !s.ServiceManaged && s.CallAs != "":
		d.refuse(in.argument("call_as"), "needs organizational_units", "A delegated administrator has only service-managed sets.")
	}
}

func (d *decoder) targets(v value, f form, s *stackset.Spec) []string {
	s.TargetsUnknown = s.TargetsUnknown || !v.value.IsWhollyKnown()
	words := d.words(v)
	for _, word := range words {
		d.conform(v, word, f)
	}
	return words
}

// setCallAs needs its value at once, since the set cannot be looked at without it.
func setCallAs(d *decoder, v value, s *stackset.Spec) {
	if _, ok := d.fixed(d.instance.argument(v.name)); ok && d.oneOf(v, delegatedAdmin, "SELF") == delegatedAdmin {
		s.CallAs = delegatedAdmin
	}
}

// oneOf takes a choice in any case, or "" for none.
func (d *decoder) oneOf(v value, known ...string) string {
	s, _ := d.plain(v)
	if s = strings.ToUpper(s); s != "" && !slices.Contains(known, s) {
		d.refuse(v, "must be "+strings.Join(known, " or "), "")
	}
	return s
}

// between takes a whole number, or "" for none.
func (d *decoder) between(v value, least, most int64) *int32 {
	s, _ := d.plain(v)
	if s == "" {
		return nil
	}
	n, err := strconv.ParseInt(s, 10, 32)
	if err != nil || n < least || n > most {
		limit := "up"
		if most < math.MaxInt32 {
			limit = fmt.Sprint("to ", most)
		}
		d.refuse(v, fmt.Sprintf("must be a whole number from %d %s", least, limit), "")
	}
	return new(int32(n))
}
