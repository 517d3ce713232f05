package awsfake

import (
	"slices"
	"strings"
)

// spec is what a stack has been asked to be. It does not change once built.
type spec struct {
	template     *template
	parameters   map[string]parameter
	tags         map[string]string
	capabilities []string
	topics       []string
	role         string
	rollback     rollbackConfiguration
}

type parameter struct {
	given, resolved     string // they differ when SSM supplies the value
	noEcho, list, inSSM bool
}

type rollbackConfiguration struct {
	RollbackTriggers        []rollbackTrigger `xml:"RollbackTriggers>member"`
	MonitoringTimeInMinutes int               `xml:",omitempty"`
}

type rollbackTrigger struct{ Arn, Type string }

func (p parameter) evaluated() value {
	if !p.list {
		return text(p.resolved)
	}
	items := strings.Split(p.resolved, ",")
	for i, item := range items {
		items[i] = strings.TrimSpace(item)
	}
	return texts(items)
}

// readSpec builds the spec that a call asks for. What it omits comes from
// previous, which is empty for a create. implied capabilities need no grant.
func (rg *region) readSpec(f form, previous *spec, implied ...string) (*spec, error) {
	t, err := rg.server.requestedTemplate(f, previous.template)
	if err != nil {
		return nil, err
	}
	next := *previous
	next.template, next.capabilities = t, f.list("Capabilities")
	given, err := readParameters(f, "Parameters", previous.parameters)
	if err != nil {
		return nil, err
	}
	if next.parameters, err = rg.bind(t, given); err != nil {
		return nil, err
	}
	if err := t.checkCapabilities(slices.Concat(next.capabilities, implied)); err != nil {
		return nil, err
	}
	if err := next.readTags(f); err != nil {
		return nil, err
	}
	if err := next.readSettings(f); err != nil {
		return nil, err
	}
	return &next, rg.server.identities.passRole(next.role)
}

func readParameters(f form, name string, previous map[string]parameter) (map[string]string, error) {
	given := map[string]string{}
	for _, item := range f.members(name, ".ParameterKey") {
		key := f.Get(item + ".ParameterKey")
		given[key] = f.Get(item + ".ParameterValue")
		if !f.flag(item + ".UsePreviousValue") {
			continue
		}
		if given[key] != "" {
			return nil, invalid("Invalid input for parameter key %s. Cannot specify usePreviousValue as true and non empty value for a parameter", key)
		}
		old, ok := previous[key]
		if !ok {
			return nil, invalid("Invalid input for parameter key %s. Cannot specify usePreviousValue as true for a parameter key not in the previous template", key)
		}
		given[key] = old.given
	}
	return given, nil
}

// bind gives each of the template's parameters its value.
func (rg *region) bind(t *template, given map[string]string) (map[string]parameter, error) {
	unknown := slices.DeleteFunc(sortedKeys(given), func(key string) bool { return t.parameters[key].kind != absent })
	if len(unknown) > 0 {
		return nil, invalid("Parameters: [%s] do not exist in the template", strings.Join(unknown, ", "))
	}
	bound := map[string]parameter{}
	var missing []string
	for _, key := range sortedKeys(t.parameters) {
		chosen, ok := given[key]
		if fallback := t.parameters[key].get("Default"); !ok && fallback.kind == absent {
			missing = append(missing, key)
			continue
		} else if !ok {
			chosen = fallback.text
		}
		var err error
		if bound[key], err = rg.newParameter(key, t.parameters[key], chosen); err != nil {
			return nil, err
		}
	}
	if len(missing) > 0 {
		return nil, invalid("Parameters: [%s] must have values", strings.Join(missing, ", "))
	}
	return bound, nil
}

func isNoEcho(declared value) bool { return strings.EqualFold(declared.get("NoEcho").text, "true") }

func (rg *region) newParameter(key string, declared value, given string) (parameter, error) {
	kind := declared.get("Type").text
	p := parameter{
		given: given, resolved: given, noEcho: isNoEcho(declared),
		list:  strings.Contains(kind, "List<") || strings.Contains(kind, "CommaDelimitedList"),
		inSSM: strings.HasPrefix(kind, "AWS::SSM::Parameter::Value<"),
	}
	allowed := declared.get("AllowedValues").strings()
	switch {
	case len(given) > 4096:
		return p, invalid("Template format error: Parameter '%s' value is longer than 4096 bytes", key)
	case len(allowed) > 0 && !p.list && !strings.Contains(given, unknownValue) && !slices.Contains(allowed, given):
		return p, invalid("Parameter '%s' must be one of AllowedValues", key)
	case !p.inSSM:
		return p, nil
	}
	found, err := rg.findParameter(given)
	if err != nil {
		return p, invalid("Unable to fetch parameters [%s] from parameter store for this account.", given)
	}
	if found.Type == "SecureString" {
		return p, invalid("Parameters [%s] referenced by template have types not supported by CloudFormation.", given)
	}
	p.resolved = found.Value
	return p, nil
}

func (sp *spec) readTags(f form) error {
	if !f.sent("Tags") {
		return nil
	}
	sp.tags = map[string]string{}
	for _, item := range f.members("Tags", ".Key") {
		key, content := f.Get(item+".Key"), f.Get(item+".Value")
		switch {
		case key == "" || len([]rune(key)) > 128:
			return constraint("tags.member.key", key, "have length between 1 and 128")
		case content == "" || len([]rune(content)) > 256:
			return constraint("tags.member.value", content, "have length between 1 and 256")
		case strings.HasPrefix(strings.ToLower(key), "aws:"):
			return invalid("aws: prefixed tag key names are not allowed for external use.")
		}
		sp.tags[key] = content
	}
	if len(sp.tags) > 50 {
		return constraint("tags", "", "have length less than or equal to 50")
	}
	return nil
}

func (sp *spec) readSettings(f form) error {
	const triggers, minutes = "RollbackConfiguration.RollbackTriggers", "RollbackConfiguration.MonitoringTimeInMinutes"
	if f.sent("NotificationARNs") {
		sp.topics = f.list("NotificationARNs")
	}
	if f.sent(triggers) {
		sp.rollback.RollbackTriggers = nil
		for _, item := range f.members(triggers, ".Arn") {
			sp.rollback.RollbackTriggers = append(sp.rollback.RollbackTriggers, rollbackTrigger{f.Get(item + ".Arn"), f.Get(item + ".Type")})
		}
	}
	if f.Has(minutes) {
		sp.rollback.MonitoringTimeInMinutes = f.number(minutes)
	}
	if f.Has("RoleARN") {
		if sp.role = f.Get("RoleARN"); len(sp.role) < 20 {
			return constraint("roleARN", sp.role, "have length greater than or equal to 20")
		}
	}
	if len(sp.topics) > 5 || len(sp.rollback.RollbackTriggers) > 5 {
		return constraint("notificationARNs or rollbackTriggers", "", "have length less than or equal to 5")
	}
	return nil
}

// values returns the parameters in the clear.
func (sp *spec) values() map[string]string {
	values := map[string]string{}
	for key, p := range sp.parameters {
		values[key] = p.given
	}
	return values
}

func (sp *spec) body() string {
	if sp.template == nil {
		return ""
	}
	return sp.template.body
}

type parameterView struct {
	ParameterKey, ParameterValue string
	ResolvedValue                string `xml:",omitempty"`
}

func (sp *spec) parameterViews() []parameterView {
	var views []parameterView
	for _, key := range sortedKeys(sp.parameters) {
		view := parameterView{ParameterKey: key, ParameterValue: sp.parameters[key].given}
		if p := sp.parameters[key]; p.noEcho {
			view.ParameterValue = "****"
		} else if p.inSSM {
			view.ResolvedValue = p.resolved
		}
		views = append(views, view)
	}
	return views
}

type tagView struct{ Key, Value string }

func (sp *spec) tagViews() []tagView {
	var views []tagView
	for _, key := range sortedKeys(sp.tags) {
		views = append(views, tagView{key, sp.tags[key]})
	}
	return views
}
