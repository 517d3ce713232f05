package customres

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/restack/restack/internal/hashing"
)

const (
	genericType = "AWS::CloudFormation::CustomResource"
	// longestService is the largest ServiceTimeout that AWS documents.
	longestService = time.Hour
	// longestAttribute keeps an output's name, which spells the attribute in hex, within AWS's limit.
	longestAttribute = 125
	useDirect        = `Use mode = "direct"`
)

var typeForm = regexp.MustCompile(`^Custom::[\w@-]{1,52}$`)

// provider is who answers for a resource. A change of provider is a new resource.
type provider struct {
	Mode  Mode   `json:"mode"`
	Token string `json:"token"`
	Type  string `json:"type"`
}

func (s Spec) provider() provider {
	p := provider{s.Mode, s.ServiceToken.Value, cmp.Or(s.ResourceType, genericType)}
	if s.Mode != Invoke && p.Type != genericType && !strings.HasPrefix(p.Type, "Custom::") {
		p.Type = "Custom::" + p.Type
	}
	return p
}

// logicalID differs by provider, since CloudFormation refuses to change a resource's token or type.
func (p provider) logicalID() string { return "Resource" + hashing.Fields(p.Token, p.Type)[:8] }

func (p provider) isTopic() bool {
	parsed, _ := arn.Parse(p.Token) // checked with the spec
	return parsed.Service == "sns"
}

// Check reports what is wrong with the spec, without using the network.
func (s Spec) Check() error {
	s.Mode = cmp.Or(s.Mode, Stack)
	var errs []error
	refuse := func(bad bool, format string, args ...any) {
		if bad {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	if !slices.Contains([]Mode{Stack, Direct, Invoke}, s.Mode) {
		return fmt.Errorf("mode is %q\nUse stack, direct or invoke", s.Mode)
	}
	if token, err := arn.Parse(s.ServiceToken.Value); !s.ServiceToken.Unknown {
		usable := err == nil && (token.Service == "lambda" || token.Service == "sns")
		refuse(!usable, "service_token is not the ARN of a Lambda function or an SNS topic\nWrite it as arn:aws:lambda:us-east-1:123456789012:function:NAME")
		refuse(usable && token.Service == "sns" && s.Mode == Invoke, "an SNS topic returns nothing to mode invoke\n%s", useDirect)
		refuse(usable && s.Mode == Stack && s.Identity.Region != "" && token.Region != s.Identity.Region,
			"service_token is in %s, but the wrapping stack would be in %s\nSet region = %[1]q", token.Region, s.Identity.Region)
	}
	kind := s.provider().Type
	refuse(s.Mode != Invoke && kind != genericType && !typeForm.MatchString(kind), "resource_type must be up to 52 letters, digits and _@-")
	refuse(s.Mode == Direct && s.ArtifactBucket == "" && !s.Partial, "mode direct needs a bucket for the provider's response\nSet artifact_bucket")
	for _, name := range []string{"ServiceToken", "ServiceTimeout", triggerProperty} {
		_, taken := s.Properties[name]
		refuse(taken && (s.Mode != Invoke || name == triggerProperty), "resource_properties has %s, which restack sets\nUse service_token, timeouts or triggers", name)
	}
	if s.Mode == Stack {
		refuse(len(s.SensitiveAttributes) > 0, "sensitive_attributes cannot be kept secret in mode stack, whose outputs are visible in AWS\n%s", useDirect)
		refuse(max(s.Timeouts.Create, s.Timeouts.Update) > longestService, "CloudFormation waits for a provider for an hour at most\nShorten timeouts. Or: %s", useDirect)
		refuse(slices.ContainsFunc(s.Attributes, func(a string) bool { return a == "" || len(a) > longestAttribute }),
			"each of attributes must have 1 to %d bytes", longestAttribute)
		_, evaluated := s.own().find(isEvaluated)
		refuse(evaluated, "resource_properties has a {{resolve:...}}, or a key Ref or Fn::..., which CloudFormation would evaluate and offers no way to escape\n%s to pass it as it is, or a source to look a value up", useDirect)
	}
	return errors.Join(errs...)
}

func isEvaluated(p Property) bool {
	for key := range p.Map {
		if key == "Ref" && len(p.Map) == 1 || strings.HasPrefix(key, "Fn::") {
			return true
		}
	}
	return strings.Contains(p.text(), "{{resolve:")
}
