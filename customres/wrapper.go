package customres

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/restack/restack/internal/cfn"
	"github.com/restack/restack/internal/hashing"
)

// signboard is how a wrapper is told from any other stack of its name, which must never be overwritten.
const signboard = "A custom resource, managed by restack"

const (
	idOutput = "Id"
	// An output's name may hold only letters and digits, so any other attribute is spelt in hex.
	plainOutput, hexOutput = "Data", "Hex"
)

// AWS's limits.
const (
	maxBody      = 51_200
	maxParameter = 4096
	maxEntries   = 200
)

var alphanumeric = regexp.MustCompile(`^[A-Za-z0-9]+$`)

type wrapperTemplate struct {
	AWSTemplateFormatVersion, Description string
	Parameters                            map[string]wrapperParameter `json:",omitempty"`
	Resources                             map[string]wrapperResource
	Outputs                               map[string]wrapperOutput
}

type wrapperParameter struct {
	Type   string
	NoEcho bool
}

type wrapperResource struct {
	Type       string
	Properties json.RawMessage
}

type wrapperOutput struct{ Value intrinsic }

type intrinsic struct {
	Ref    string   `json:",omitempty"`
	GetAtt []string `json:"Fn::GetAtt,omitempty"`
}

// wrap makes the template of the wrapping stack. Secrets travel as NoEcho parameters.
func wrap(p provider, properties Property, attributes []string, timeout time.Duration) (cfn.Inputs, error) {
	id, in := p.logicalID(), cfn.Inputs{Parameters: map[string]string{}}
	t := wrapperTemplate{
		AWSTemplateFormatVersion: "2010-09-09", Description: signboard,
		Parameters: map[string]wrapperParameter{}, Outputs: map[string]wrapperOutput{idOutput: {intrinsic{Ref: id}}},
	}
	longest := 0
	properties.Map["ServiceTimeout"] = text(strconv.Itoa(max(1, int(timeout.Seconds()))))
	t.Resources = map[string]wrapperResource{id: {p.Type, properties.render("", func(path string, leaf Property) json.RawMessage {
		if !leaf.Secret {
			return asString(path, leaf)
		}
		name := "Secret" + hashing.Fields(path)[:12]
		t.Parameters[name], in.Parameters[name], longest = wrapperParameter{"String", true}, leaf.text(), max(longest, len(leaf.text()))
		return encode(intrinsic{Ref: name})
	})}}
	for _, name := range attributes {
		output := plainOutput + name
		if !alphanumeric.MatchString(name) {
			output = hexOutput + hex.EncodeToString([]byte(name))
		}
		t.Outputs[output] = wrapperOutput{intrinsic{GetAtt: []string{id, name}}}
	}
	if in.Body = string(encode(t)); len(in.Body) > maxBody || longest > maxParameter || max(len(t.Outputs), len(t.Parameters)) > maxEntries {
		return in, fmt.Errorf("it does not fit in a stack, which takes %d bytes, secrets of %d bytes, and %d secrets or outputs\n%s", maxBody, maxParameter, maxEntries, useDirect)
	}
	return in, nil
}

// unwrapData returns the Data in a wrapper's outputs. CloudFormation may give asterisks for NoEcho Data.
func unwrapData(outputs map[string]string) (data map[string]json.RawMessage, masked []string) {
	data = map[string]json.RawMessage{}
	for output, value := range outputs {
		name, ok := strings.CutPrefix(output, plainOutput)
		if spelt, isHex := strings.CutPrefix(output, hexOutput); isHex {
			raw, err := hex.DecodeString(spelt)
			name, ok = string(raw), err == nil
		}
		if ok && len(value) >= len(cfn.NoEchoValue) && strings.Trim(value, "*") == "" {
			masked = append(masked, name)
		} else if ok {
			data[name] = encode(value)
		}
	}
	return data, masked
}
