package config

import (
	"cmp"
	"context"
	"fmt"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/restack/restack/customres"
	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/internal/stack"
)

// identity is where an instance lives, and who acts on it.
type identity struct {
	awsclient.Identity
	// account is the only account allowed, if it is set.
	account string
}

// A form is what AWS accepts for some text.
type form struct {
	pattern *regexp.Regexp
	what    string
}

var (
	nameForm    = form{regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]{0,127}$`), "a letter followed by letters, digits and hyphens, 128 at most"}
	regionForm  = form{regexp.MustCompile(`^[a-z]+(-[a-z]+)+-[0-9]+$`), "a region, such as us-east-1"}
	accountForm = form{regexp.MustCompile(`^[0-9]{12}$`), `an account id of 12 digits, such as "012345678901"`}
	roleForm    = form{regexp.MustCompile(`^arn:[a-z-]+:iam::[0-9]{12}:role/\S+$`), "a role's ARN, such as arn:aws:iam::123456789012:role/deploy"}
	sessionForm = form{regexp.MustCompile(`^[\w+=,.@-]{2,64}$`), "2 to 64 letters, digits and _+=,.@-"}
	topicForm   = form{regexp.MustCompile(`^arn:[a-z-]+:sns:[a-z0-9-]+:[0-9]{12}:\S+$`), "an SNS topic's ARN, such as arn:aws:sns:us-east-1:123456789012:events"}
	alarmForm   = form{regexp.MustCompile(`^arn:[a-z-]+:cloudwatch:[a-z0-9-]+:[0-9]{12}:alarm:.+$`), "an alarm's ARN, such as arn:aws:cloudwatch:us-east-1:123456789012:alarm:errors"}
	bucketForm  = form{regexp.MustCompile(`^([\w.-]|\{account\}|\{region\})+$`), "a bucket's name, without s3://; it may hold {account} and {region}"}
)

// conform lets "" pass, which is how a block opts out of a default.
func (d *decoder) conform(v value, s string, f form) {
	if s == "" || f.pattern.MatchString(s) {
		return
	}
	hint := fmt.Sprintf("It is %.200q.", s)
	if v.hidden {
		hint = ""
	}
	d.refuse(v, "must be "+f.what, hint)
}

func (d *decoder) fixedForm(v value, f form) string {
	s, _ := d.fixed(v)
	d.conform(v, s, f)
	return s
}

func (d *decoder) identity() identity {
	in := d.instance
	var id identity
	id.Region = d.fixedForm(in.argument("region"), regionForm)
	id.Profile, _ = d.fixed(in.argument("profile"))
	id.account = d.fixedForm(in.argument("account"), accountForm)
	role := in.argument("assume_role")
	if !role.isMap() {
		id.RoleARN = d.fixedForm(role, roleForm)
		return id
	}
	for _, e := range d.fields(role, "role_arn", "external_id", "session_name") {
		switch {
		case e.key == "role_arn":
			id.RoleARN = d.fixedForm(e.value, roleForm)
		case e.key == "session_name":
			id.SessionName = d.fixedForm(e.value, sessionForm)
		case e.pending:
			d.problems = append(d.problems, e.tooLate())
		default:
			id.ExternalID = d.text(e.value).Value
		}
	}
	if id.RoleARN == "" && d.problems == nil {
		d.refuse(role, "has no role_arn", `Write it as { role_arn = "arn:aws:iam::123456789012:role/deploy" }.`)
	}
	return id
}

// identify gives each instance its identity, and refuses two that are certainly one resource.
func (m *module) identify(instances []*instance) {
	type place struct{ kind, name, region, owner string }
	seen := make(map[place]*instance, len(instances))
	for _, in := range instances {
		d := &decoder{instance: in}
		in.identity, in.policy = d.identity(), d.policy()
		m.add(d.problems...)
		if !in.block.kind.resource || d.problems != nil {
			continue
		}
		at := in.argument("name").at
		if !nameForm.pattern.MatchString(in.name) {
			m.add(problemAt(at, fmt.Sprintf("%s cannot be named %.200q", in.address, in.name), fmt.Sprintf("The name must be %s.", nameForm.what)))
		}
		p := place{in.occupies(), in.name, in.identity.Region, cmp.Or(in.identity.knownAccount(), "profile "+in.identity.Profile)}
		if first := seen[p]; first != nil {
			m.add(problemAt(at, fmt.Sprintf("%s and %s are the same %s", first.address, in.address, p.kind),
				fmt.Sprintf("Both are named %q, in one account and region. The first is at %s. Give each its own name.", in.name, origin(first.block.at))))
			continue
		}
		seen[p] = in
	}
}

// occupies returns the kind of thing in AWS that takes the instance's name.
func (in *instance) occupies() string {
	if mode, _ := in.argument("mode").scalar(); in.block.kind.name == customres.KindName && (mode == "" || mode == string(customres.Stack)) {
		return stack.KindName
	}
	return in.block.kind.name
}

// knownAccount is "" unless the account can be told offline.
func (id identity) knownAccount() string {
	role, _ := arn.Parse(id.RoleARN) // no role has no account
	return cmp.Or(id.account, role.AccountID)
}

func (in *instance) session(ctx context.Context, env Env) (*awsclient.Session, error) {
	session, err := env.Pool.Session(ctx, in.identity.Identity)
	if err != nil {
		return nil, secret.Error(err, in.argument("assume_role").secretTexts())
	}
	if want := in.identity.account; want != "" && want != session.Account {
		return nil, in.module.report([]problem{problemAt(in.argument("account").at,
			fmt.Sprintf("%s belongs in account %s, but the credentials are for account %s", in.address, want, session.Account),
			"Use another profile or assume_role, or change account.")})
	}
	return session, nil
}

// IsRegion reports whether text has the form of a region's name.
func IsRegion(text string) bool { return regionForm.pattern.MatchString(text) }
