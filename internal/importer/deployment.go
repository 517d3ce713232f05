package importer

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/reconcile"
)

// inlineLimit is the size of the largest template that can be sent without S3.
const inlineLimit = 51_200

// deployment is what a stack and a set have in common.
type deployment struct {
	body             []byte
	parameters, tags map[string]string
	capabilities     []string
	// token is that of the last operation.
	token string
}

func (im *importer) describe(f *found, d deployment) error {
	// AWS returns a byte-order mark as question marks, with which no template starts.
	f.body = bytes.TrimLeft(d.body, "?")
	t, err := template.Parse(f.body)
	if err != nil {
		return err
	}
	summary := t.Summary()
	f.warnOfMaker(d, summary)
	f.warnOfLostText()
	if bytes.Contains(f.body, []byte("restack/sha256/")) {
		f.warn("its template names restack's copies of code or nested templates, which never change\nPoint template at the original, or their new releases go unseen")
	}
	if len(f.body) > inlineLimit && im.ArtifactBucket == "" {
		f.warn("its template is over 51,200 bytes, so it can be adopted but not updated\nSet artifact_bucket, or import with --artifact-bucket")
	}
	f.setText("artifact_bucket", im.ArtifactBucket)
	f.setList("capabilities", f.capabilities(d.capabilities, summary.Capabilities))
	f.setMap("parameters", f.parameters(d.parameters, summary))
	f.setMap("tags", f.tags(d.tags))
	return nil
}

var grantable = []string{"CAPABILITY_AUTO_EXPAND", "CAPABILITY_IAM", "CAPABILITY_NAMED_IAM"}

// capabilities adds what the template needs, since a change set deploys macros without being granted that.
func (f *found) capabilities(granted, needed []string) (all []string) {
	for _, c := range grantable {
		covered := c == "CAPABILITY_IAM" && slices.Contains(granted, "CAPABILITY_NAMED_IAM")
		switch {
		case slices.Contains(granted, c):
			all = append(all, c)
		case slices.Contains(needed, c) && !covered:
			all = append(all, c)
			f.warn("%s is added, since an update of its template needs that", c)
		}
	}
	return all
}

// parameters leaves out what is secret or cannot be written. An update keeps the deployed value of those.
func (f *found) parameters(live map[string]string, t template.Summary) map[string]string {
	written := map[string]string{}
	var hidden, unwritable []string
	for _, name := range slices.Sorted(maps.Keys(live)) {
		value := live[name]
		switch {
		case value == cfn.NoEchoValue, slices.ContainsFunc(t.Parameters, func(p template.Parameter) bool { return p.Name == name && p.NoEcho }):
			hidden = append(hidden, name)
		case survives(value) && accepts(t, name, value):
			written[name] = value
		default:
			unwritable = append(unwritable, name)
		}
	}
	if hidden != nil {
		f.comment = "NoEcho, and kept as deployed: " + strings.Join(hidden, ", ")
	}
	if unwritable != nil {
		f.warn("these parameters cannot be written as they are deployed, and are left out: %s\nUpdates keep their values", some(unwritable))
	}
	return written
}

// survives reports whether a config can hold the text, since HCL normalises all of it.
func survives(text string) bool { return norm.NFC.IsNormalString(text) }

// accepts is false for a value that validate would refuse, as when the template's list of them has lost characters.
func accepts(t template.Summary, name, value string) bool {
	spec := resource.Templated{Parameters: map[string]reconcile.Text{name: {Value: value}}, Capabilities: t.Capabilities}
	return spec.Check(t) == nil
}

func (f *found) tags(live map[string]string) map[string]string {
	written := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(live)) {
		switch {
		case strings.HasPrefix(strings.ToLower(key), "aws:"):
		case survives(key) && survives(live[key]):
			written[key] = live[key]
		default:
			f.warn("the tag %q cannot be written as it is deployed, and is left out\nUpdates keep it", key)
		}
	}
	return written
}

func (f *found) warnOfMaker(d deployment, t template.Summary) {
	switch {
	case madeByCDK(d, t):
		f.warn("the CDK made it, and its next cdk deploy would undo what restack deploys\nStop that first, or point template at what cdk synth publishes")
	case madeByTerraform(d):
		f.warn("Terraform made it, and its next apply would undo what restack deploys\nTake it out of Terraform's state with a removed block, and destroy = false")
	case strings.HasPrefix(d.token, resource.TokenPrefix):
		f.warn("restack deployed it last, perhaps from another config or state\nKeep it in only one")
	}
}

func madeByCDK(d deployment, t template.Summary) bool {
	marks := []string{"aws:cdk:path", "/cdk-bootstrap/"}
	return slices.Contains(t.Types, "AWS::CDK::Metadata") || slices.ContainsFunc(marks, func(m string) bool { return bytes.Contains(d.body, []byte(m)) })
}

// madeByTerraform goes by the tokens that its provider makes, and by tags such as ManagedBy = "Terraform".
func madeByTerraform(d deployment) bool {
	for key, value := range d.tags {
		key, value = strings.ToLower(key), strings.ToLower(value)
		if value == "terraform" || strings.HasPrefix(key, "terraform") && value != "false" {
			return true
		}
	}
	return strings.HasPrefix(d.token, "terraform-")
}

// warnOfLostText names the lines that an update might spoil.
func (f *found) warnOfLostText() {
	var lines []string
	for i, line := range bytes.Split(f.body, []byte("\n")) {
		if bytes.ContainsRune(line, '?') {
			lines = append(lines, strconv.Itoa(i+1))
		}
	}
	if lines != nil {
		f.warn("AWS returns a template's non-ASCII characters as ?, and this one has a ? on line %s\nCompare it with your own copy before the first update", some(lines))
	}
}
