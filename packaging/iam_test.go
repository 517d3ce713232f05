package packaging

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
)

// actionOf lists the operations whose IAM action has another name, or is none.
var actionOf = map[string]string{
	"lambda:Invoke":          "lambda:InvokeFunction",
	"s3:HeadBucket":          "s3:ListBucket",
	"s3:HeadObject":          "s3:GetObject",
	"s3:ListObjectsV2":       "s3:ListBucket",
	"sqs:DeleteMessageBatch": "sqs:DeleteMessage",
	"sts:GetCallerIdentity":  "",
}

// implied maps an action that has no call of its own to the call that needs it.
var implied = map[string]string{
	"cloudformation:CreateChangeSet": "cloudformation:UpdateStack",    // on a template's transforms
	"cloudformation:TagResource":     "cloudformation:UpdateStackSet", // with tags
	"cloudformation:UntagResource":   "cloudformation:UpdateStackSet", // with fewer tags
	"iam:PassRole":                   "cloudformation:UpdateStack",    // with role_arn
	"s3:GetObjectVersion":            "s3:GetObject",                  // with a version
}

type policy struct {
	Version   string
	Statement []struct {
		Sid, Effect      string
		Action, Resource []string
		Condition        map[string]map[string]string
	}
}

// allowedActions maps each action to a policy that allows it.
func allowedActions(t *testing.T) map[string]string {
	t.Helper()
	allowed := map[string]string{}
	for _, name := range glob(t, "../examples/iam/*.json") {
		decoder := json.NewDecoder(strings.NewReader(read(t, name)))
		decoder.DisallowUnknownFields() // NotAction would allow what this test cannot see
		var p policy
		if err := decoder.Decode(&p); err != nil || p.Version != "2012-10-17" {
			t.Fatalf("%s: version %q, error %v", name, p.Version, err)
		}
		for _, s := range p.Statement {
			if s.Effect != "Allow" || len(s.Action) == 0 || len(s.Resource) == 0 {
				t.Errorf("%s: %s allows nothing", name, s.Sid)
			}
			for _, action := range s.Action {
				allowed[action] = name
			}
		}
	}
	return allowed
}

// neededActions maps each action to why it is needed.
func neededActions(t *testing.T) map[string]string {
	t.Helper()
	calls, needed := productCalls(t), map[string]string{}
	for call, file := range calls {
		action, renamed := actionOf[call]
		if !renamed {
			action = call
		}
		if action != "" {
			needed[action] = call + " in " + file
		}
	}
	for action, call := range implied {
		if file, ok := calls[call]; ok {
			needed[action] = call + " in " + file
		}
	}
	return needed
}

func TestPoliciesMatchCalls(t *testing.T) {
	allowed, needed := allowedActions(t), neededActions(t)
	for action, why := range needed {
		if allowed[action] == "" {
			t.Errorf("no policy in examples/iam allows %s, for %s", action, why)
		}
	}
	for action, name := range allowed {
		if needed[action] == "" {
			t.Errorf("%s allows %s, which nothing needs", name, action)
		}
	}
}

func TestPoliciesAreInTheManual(t *testing.T) {
	manual := read(t, "../docs/service.md")
	for _, name := range glob(t, "../examples/iam/*.json") {
		if !strings.Contains(manual, "`"+filepath.Base(name)+"`") {
			t.Errorf("docs/service.md does not say what %s is for", name)
		}
	}
}
