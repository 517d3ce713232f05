package resource

import (
	"slices"
	"strings"

	"github.com/restack/restack/reconcile"
)

// RulesFor lists the rules that an action on a type of resource falls under.
// The action is add, modify, import, replace, remove or unknown, which may be any.
// What is inside a nested stack is for the caller to judge.
func RulesFor(action, resourceType string) []reconcile.Rule {
	var rules []reconcile.Rule
	if action == "replace" || action == "remove" || action == "unknown" {
		if listed(keepsData, resourceType) {
			rules = append(rules, reconcile.HoldStateful)
		}
		rules = append(rules, reconcile.HoldDestructive)
	}
	if strings.HasPrefix(resourceType, "AWS::IAM::") || listed(grantsAccess, resourceType) {
		rules = append(rules, reconcile.HoldIAM)
	}
	return rules
}

func listed(table map[string]string, resourceType string) bool {
	parts := strings.Split(resourceType, "::")
	return len(parts) == 3 && parts[0] == "AWS" && slices.Contains(strings.Fields(table[parts[1]]), parts[2])
}

// keepsData holds, by service, the types whose content a template cannot bring back.
var keepsData = map[string]string{
	"AmazonMQ":             "Broker",
	"APS":                  "Workspace",
	"Backup":               "BackupVault LogicallyAirGappedBackupVault",
	"Cassandra":            "Keyspace Table",
	"CloudFormation":       "StackSet", // its instances may hold anything
	"CloudTrail":           "EventDataStore",
	"CodeArtifact":         "Domain Repository",
	"CodeCommit":           "Repository",
	"Cognito":              "IdentityPool UserPool",
	"DirectoryService":     "MicrosoftAD SimpleAD",
	"DocDB":                "DBCluster DBInstance GlobalCluster",
	"DocDBElastic":         "Cluster",
	"DSQL":                 "Cluster",
	"DynamoDB":             "GlobalTable Table",
	"EC2":                  "Instance Volume",
	"ECR":                  "PublicRepository Repository",
	"EFS":                  "FileSystem",
	"EKS":                  "Cluster",
	"ElastiCache":          "CacheCluster GlobalReplicationGroup ReplicationGroup ServerlessCache",
	"Elasticsearch":        "Domain",
	"EMR":                  "Cluster",
	"Events":               "Archive",
	"FSx":                  "FileSystem StorageVirtualMachine Volume",
	"Glue":                 "Database Table",
	"HealthLake":           "FHIRDatastore",
	"Kendra":               "Index",
	"Kinesis":              "Stream",
	"KinesisVideo":         "Stream",
	"KMS":                  "Key ReplicaKey",
	"Lightsail":            "Bucket Database Disk Instance",
	"Logs":                 "LogGroup",
	"MemoryDB":             "Cluster MultiRegionCluster",
	"MSK":                  "Cluster ServerlessCluster",
	"Neptune":              "DBCluster DBInstance",
	"NeptuneGraph":         "Graph",
	"OpenSearchServerless": "Collection Index",
	"OpenSearchService":    "Domain",
	"QLDB":                 "Ledger",
	"RDS":                  "DBCluster DBInstance DBShardGroup GlobalCluster",
	"Redshift":             "Cluster",
	"RedshiftServerless":   "Namespace",
	"S3":                   "Bucket",
	"S3Express":            "DirectoryBucket",
	"S3Outposts":           "Bucket",
	"S3Tables":             "Table TableBucket",
	"S3Vectors":            "Index VectorBucket",
	"SageMaker":            "Domain FeatureGroup NotebookInstance",
	"SDB":                  "Domain",
	"SecretsManager":       "Secret",
	"Serverless":           "SimpleTable",
	"SQS":                  "Queue",
	"Timestream":           "Database InfluxDBInstance Table",
	"WorkSpaces":           "Workspace",
}

// grantsAccess holds the types outside IAM that are permissions, or that SAM expands into some.
var grantsAccess = map[string]string{
	"Events":         "EventBusPolicy",
	"Lambda":         "LayerVersionPermission Permission",
	"Logs":           "ResourcePolicy",
	"Organizations":  "Policy ResourcePolicy",
	"S3":             "BucketPolicy",
	"SecretsManager": "ResourcePolicy",
	"Serverless":     "Api Connector Function GraphQLApi HttpApi StateMachine",
	"SNS":            "TopicInlinePolicy TopicPolicy",
	"SQS":            "QueueInlinePolicy QueuePolicy",
	"SSO":            "Assignment PermissionSet",
}
