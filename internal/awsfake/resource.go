package awsfake

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

type resource struct {
	Resource
	id                            string
	metadata                      map[string]string
	deletionPolicy, replacePolicy string
	reason                        string
	changed                       time.Time
	child                         *stack
	outputsUnknown                bool // only while planning

	// Of a custom resource:
	document string // the properties as JSON
	served   bool   // its provider has had a request
	data     map[string]string
}

// resource evaluates a declaration.
func (e *evaluator) resource(id string) resource {
	declared := e.spec.template.resources[id]
	properties := e.eval(declared.get("Properties"))
	r := resource{
		id:             id,
		Resource:       Resource{Type: declared.get("Type").text, Properties: properties.flatten()},
		metadata:       e.eval(declared.get("Metadata")).flatten(),
		deletionPolicy: e.eval(declared.get("DeletionPolicy")).text,
		replacePolicy:  e.eval(declared.get("UpdateReplacePolicy")).text,
	}
	if isCustom(r.Type) {
		r.document = string(encode(properties))
	}
	return r
}

// made reports whether the resource was ever created.
func (r resource) made() bool {
	return r.Status != "" && r.Status != "CREATE_FAILED" && r.Status != "CREATE_IN_PROGRESS"
}

func (r resource) same(other resource) bool {
	return r.Type == other.Type && maps.Equal(r.Properties, other.Properties) && maps.Equal(r.metadata, other.metadata) &&
		r.document == other.document && r.deletionPolicy == other.deletionPolicy && r.replacePolicy == other.replacePolicy
}

// under returns the properties below a prefix, without it.
func (r resource) under(prefix string) map[string]string {
	found := map[string]string{}
	for path, content := range r.Properties {
		if rest, ok := strings.CutPrefix(path, prefix); ok {
			found[rest] = content
		}
	}
	return found
}

// changedProperties lists the top-level properties that differ.
func changedProperties(old, next resource) []string {
	names := map[string]bool{}
	for _, pair := range [][2]resource{{old, next}, {next, old}} {
		for path, content := range pair[0].Properties {
			if other, ok := pair[1].Properties[path]; !ok || other != content {
				name, _, _ := strings.Cut(path, ".")
				names[name] = true
			}
		}
	}
	return sortedKeys(names)
}

// createOnly lists the properties whose change replaces a resource.
var createOnly = map[string][]string{
	"AWS::DynamoDB::Table":      {"TableName", "KeySchema", "LocalSecondaryIndexes"},
	"AWS::RDS::DBInstance":      {"DBInstanceIdentifier", "Engine", "DBName", "StorageEncrypted"},
	"AWS::RDS::DBCluster":       {"DBClusterIdentifier", "Engine", "DatabaseName", "StorageEncrypted"},
	"AWS::S3::Bucket":           {"BucketName"},
	"AWS::SQS::Queue":           {"QueueName", "FifoQueue"},
	"AWS::SNS::Topic":           {"TopicName", "FifoTopic"},
	"AWS::IAM::Role":            {"RoleName", "Path"},
	"AWS::Logs::LogGroup":       {"LogGroupName"},
	"AWS::SSM::Parameter":       {"Name"},
	"AWS::Lambda::Function":     {"FunctionName"},
	"AWS::Lambda::LayerVersion": {"LayerName", "Content", "Description", "CompatibleRuntimes"},
}

func replaces(old, next resource) bool {
	return slices.ContainsFunc(changedProperties(old, next), func(name string) bool {
		return slices.Contains(createOnly[next.Type], name)
	})
}

func (st *stack) physicalID(r resource) string {
	generated := st.name + "-" + r.id + "-" + strings.ToUpper(st.region.server.uuid()[24:])
	if names := createOnly[r.Type]; len(names) > 0 && r.Type != "AWS::Lambda::LayerVersion" {
		return cmp.Or(r.Properties[names[0]], generated)
	}
	return generated
}

func (r resource) arrangedFailure() error {
	for _, path := range sortedKeys(r.Properties) {
		if strings.HasSuffix("."+path, ".FakeFail") && r.Properties[path] != "" {
			return invalid("%s", r.Properties[path])
		}
	}
	return nil
}

// codeLocation is zero for a resource with no code in S3.
func (r resource) codeLocation() location {
	p := r.Properties
	for _, field := range []string{"Code.S3", "Content.S3"} {
		if p[field+"Bucket"] != "" {
			return location{p[field+"Bucket"], p[field+"Key"], p[field+"ObjectVersion"]}
		}
	}
	for _, field := range []string{"CodeUri", "ContentUri"} {
		if address, ok := strings.CutPrefix(p[field], "s3://"); ok {
			bucket, key, _ := strings.Cut(address, "/")
			return location{bucket: bucket, key: key}
		}
		if p[field+".Bucket"] != "" {
			return location{p[field+".Bucket"], p[field+".Key"], p[field+".Version"]}
		}
	}
	return location{}
}

// loadCode reads S3 only when the location is new, as Lambda does.
func (s *Server) loadCode(old, next resource) (sha256 string, err error) {
	at := next.codeLocation()
	if at == (location{}) {
		return "", nil
	}
	if at == old.codeLocation() && old.PhysicalID == next.PhysicalID {
		return old.CodeSHA256, nil
	}
	found, err := s.s3.read(at, false)
	if err != nil {
		e := asAPIError(err)
		return "", invalid("Error occurred while GetObject. S3 Error Code: %s. S3 Error Message: %s", e.Code, e.Message)
	}
	return found.SHA256, nil
}
