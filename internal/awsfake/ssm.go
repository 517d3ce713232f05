package awsfake

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

type ssmVersion struct {
	Name, Type, Value, ARN string
	Version                int
	LastModifiedDate       int64
}

type secretVersion struct{ Name, ARN, SecretString, VersionId string }

// PutParameter writes an SSM parameter and returns its version.
func (sc Scope) PutParameter(name, value string, secure bool) int {
	defer sc.server.lock()()
	if secure {
		return sc.region().storeParameter(name, "SecureString", value)
	}
	return sc.region().storeParameter(name, "String", value)
}

// DeleteParameter removes an SSM parameter.
func (sc Scope) DeleteParameter(name string) {
	defer sc.server.lock()()
	delete(sc.region().parameters, name)
}

// PutSecret writes a Secrets Manager secret and returns its version id.
func (sc Scope) PutSecret(name, value string) string {
	defer sc.server.lock()()
	rg, id := sc.region(), sc.server.uuid()
	rg.secrets[name] = append(rg.secrets[name], secretVersion{name, rg.arn("secretsmanager", "secret:"+name), value, id})
	return id
}

func (rg *region) storeParameter(name, kind, value string) int {
	version := len(rg.parameters[name]) + 1
	arn := rg.arn("ssm", "parameter/"+strings.TrimPrefix(name, "/"))
	rg.parameters[name] = append(rg.parameters[name], ssmVersion{name, kind, value, arn, version, rg.server.clock.now.Unix()})
	return version
}

// findParameter reads "name" or "name:version".
func (rg *region) findParameter(selector string) (ssmVersion, error) {
	name, version, pinned := strings.Cut(strings.TrimPrefix(selector, rg.arn("ssm", "parameter")), ":")
	versions := rg.parameters[name]
	if len(versions) == 0 {
		return ssmVersion{}, refusal(400, "ParameterNotFound", "")
	}
	if !pinned {
		return versions[len(versions)-1], nil
	}
	n, err := strconv.Atoi(version)
	if err != nil || n < 1 || n > len(versions) {
		return ssmVersion{}, refusal(400, "ParameterVersionNotFound", "Systems Manager could not find version %s of %s.", version, name)
	}
	return versions[n-1], nil
}

func (rg *region) getParameter(q *request) error {
	var in struct {
		Name           string
		WithDecryption bool
	}
	if err := json.Unmarshal(q.body, &in); err != nil {
		return err
	}
	q.Key = in.Name
	found, err := rg.findParameter(in.Name)
	if err != nil {
		return err
	}
	if found.Type == "SecureString" && !in.WithDecryption {
		found.Value = base64.StdEncoding.EncodeToString([]byte(hashOf([]byte(found.Value))))
	}
	return q.replyJSON(struct{ Parameter ssmVersion }{found})
}

func (rg *region) putParameter(q *request) error {
	var in struct {
		Name, Type, Value string
		Overwrite         bool
	}
	if err := json.Unmarshal(q.body, &in); err != nil {
		return err
	}
	q.Key = in.Name
	old, err := rg.findParameter(in.Name)
	if err == nil && !in.Overwrite {
		return refusal(400, "ParameterAlreadyExists", "The parameter already exists.")
	}
	return q.replyJSON(struct{ Version int }{rg.storeParameter(in.Name, cmp.Or(in.Type, old.Type, "String"), in.Value)})
}

func (rg *region) getSecretValue(q *request) error {
	var in struct{ SecretId, VersionId, VersionStage string }
	if err := json.Unmarshal(q.body, &in); err != nil {
		return err
	}
	q.Key = in.SecretId
	versions := rg.secrets[strings.TrimPrefix(in.SecretId, rg.arn("secretsmanager", "secret:"))]
	i := len(versions) - 1
	if in.VersionId != "" {
		i = slices.IndexFunc(versions, func(v secretVersion) bool { return v.VersionId == in.VersionId })
	} else if in.VersionStage == "AWSPREVIOUS" {
		i--
	}
	if i < 0 {
		return refusal(400, "ResourceNotFoundException", "Secrets Manager can't find the specified secret.")
	}
	return q.replyJSON(versions[i])
}
