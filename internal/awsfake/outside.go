package awsfake

import (
	"fmt"
	"net/http/httptest"
	"net/url"
	"strconv"
)

// StackInput is a change made by someone else, with every capability.
// On an update, what is left out is kept, parameters included.
type StackInput struct {
	Name                  string
	Template, TemplateURL string
	Parameters, Tags      map[string]string
	DisableRollback       bool
	Token                 string // normally none
}

// CreateStack starts a create from outside.
func (sc Scope) CreateStack(in StackInput) error {
	defer sc.server.lock()()
	return sc.region().outside("CreateStack", in)
}

// UpdateStack starts an update from outside.
func (sc Scope) UpdateStack(in StackInput) error {
	defer sc.server.lock()()
	return sc.region().outside("UpdateStack", in)
}

// DeleteStack starts a delete from outside.
func (sc Scope) DeleteStack(name string) error {
	defer sc.server.lock()()
	return sc.region().outside("DeleteStack", StackInput{Name: name})
}

// SeedStack is CreateStack that takes no time.
func (sc Scope) SeedStack(in StackInput) error {
	s := sc.server
	defer s.lock()()
	usual := s.opts.OperationTime
	s.opts.OperationTime = 0
	err := sc.region().outside("CreateStack", in)
	s.opts.OperationTime = usual
	s.clock.advance(s.clock.now)
	return err
}

// ForceStatus puts a stack in a status and leaves it there, dropping the rest
// of any operation under way.
func (sc Scope) ForceStatus(nameOrID, status string) error {
	defer sc.server.lock()()
	st := sc.region().find(nameOrID)
	if st == nil {
		return invalid("Stack [%s] does not exist", nameOrID)
	}
	st.epoch++
	st.run = nil
	st.setStatus(status, "")
	return nil
}

// FailRollback makes the next n rollbacks of a root stack of this name fail.
func (sc Scope) FailRollback(name string, n int) {
	defer sc.server.lock()()
	sc.region().rollbackFailures[name] = n
}

// FailDelete makes the next n deletes of a root stack of this name fail.
func (sc Scope) FailDelete(name string, n int) {
	defer sc.server.lock()()
	sc.region().deleteFailures[name] = n
}

func (rg *region) outside(action string, in StackInput) error {
	f := in.form()
	if st := rg.find(in.Name); st != nil && action == "UpdateStack" {
		f.Set("UsePreviousTemplate", strconv.FormatBool(in.Template+in.TemplateURL == ""))
		t, err := rg.server.requestedTemplate(f, st.spec.template)
		if err != nil {
			return err
		}
		n := len(in.Parameters)
		for _, key := range sortedKeys(st.spec.parameters) {
			if _, set := in.Parameters[key]; !set && t.parameters[key].kind != absent {
				n++
				f.Set(fmt.Sprintf("Parameters.member.%d.ParameterKey", n), key)
				f.Set(fmt.Sprintf("Parameters.member.%d.UsePreviousValue", n), "true")
			}
		}
	}
	return rg.dispatch(&request{
		Call: Call{Service: "cloudformation", Action: action, Token: in.Token},
		form: f, reply: httptest.NewRecorder(),
	})
}

func (in StackInput) form() form {
	f := form{url.Values{
		"StackName":             {in.Name},
		"TemplateBody":          {in.Template},
		"TemplateURL":           {in.TemplateURL},
		"DisableRollback":       {strconv.FormatBool(in.DisableRollback)},
		"Capabilities.member.1": {capabilityNamedIAM},
		"Capabilities.member.2": {capabilityExpand},
	}}
	if in.Token != "" {
		f.Set("ClientRequestToken", in.Token)
	}
	if in.Tags != nil {
		f.Set("Tags", "")
	}
	f.setPairs("Tags.member.%d.", in.Tags)
	f.setPairs("Parameters.member.%d.Parameter", in.Parameters)
	return f
}

func (f form) setPairs(prefix string, pairs map[string]string) {
	for i, key := range sortedKeys(pairs) {
		f.Set(fmt.Sprintf(prefix, i+1)+"Key", key)
		f.Set(fmt.Sprintf(prefix, i+1)+"Value", pairs[key])
	}
}
