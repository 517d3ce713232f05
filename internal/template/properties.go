package template

// shape is how a property names an object.
type shape struct {
	text                 textForm // what it takes as a string, besides a local path
	bucket, key, version string   // its fields, if it takes a map
}

type textForm int

const (
	noText textForm = iota
	s3Text
	httpsText
)

var (
	asURL      = shape{text: httpsText}
	asURI      = shape{text: s3Text}
	asSAM      = shape{s3Text, "Bucket", "Key", "Version"}
	asObject   = shape{noText, "Bucket", "Key", "Version"}
	asLambda   = shape{noText, "S3Bucket", "S3Key", "S3ObjectVersion"}
	asBundle   = shape{noText, "S3Bucket", "S3Key", ""}
	asCommit   = shape{noText, "Bucket", "Key", "ObjectVersion"}
	etagFields = []string{"ETag", "Etag"}
)

type trait int

const (
	zipped trait = 1 << iota
	atRuntime
)

type property struct {
	resourceType, path, kind string
	shape                    shape
	traits                   trait
}

// properties lists all that names a template or a file. AWS::ServerlessRepo::Application
// is an entry of Metadata.
var properties = []property{
	{"AWS::ApiGateway::RestApi", "BodyS3Location", KindCode, asObject, 0},
	{"AWS::ApiGatewayV2::Api", "BodyS3Location", KindCode, asObject, 0},
	{"AWS::AppSync::FunctionConfiguration", "CodeS3Location", KindCode, asURI, 0},
	{"AWS::AppSync::FunctionConfiguration", "RequestMappingTemplateS3Location", KindCode, asURI, 0},
	{"AWS::AppSync::FunctionConfiguration", "ResponseMappingTemplateS3Location", KindCode, asURI, 0},
	{"AWS::AppSync::GraphQLSchema", "DefinitionS3Location", KindCode, asURI, 0},
	{"AWS::AppSync::Resolver", "CodeS3Location", KindCode, asURI, 0},
	{"AWS::AppSync::Resolver", "RequestMappingTemplateS3Location", KindCode, asURI, 0},
	{"AWS::AppSync::Resolver", "ResponseMappingTemplateS3Location", KindCode, asURI, 0},
	{"AWS::CloudFormation::Stack", "TemplateURL", KindNested, asURL, 0},
	{"AWS::CloudFormation::StackSet", "TemplateURL", KindCode, asURL, 0},
	{"AWS::CodeCommit::Repository", "Code/S3", KindCode, asCommit, zipped},
	{"AWS::ElasticBeanstalk::ApplicationVersion", "SourceBundle", KindCode, asBundle, 0},
	{"AWS::Glue::Job", "Command/ScriptLocation", KindCode, asURI, atRuntime},
	{"AWS::Lambda::Function", "Code", KindCode, asLambda, zipped},
	{"AWS::Lambda::LayerVersion", "Content", KindCode, asLambda, zipped},
	{"AWS::Serverless::Api", "DefinitionUri", KindCode, asSAM, 0},
	{"AWS::Serverless::Application", "Location", KindNested, asURL, 0},
	{"AWS::Serverless::Function", "CodeUri", KindCode, asSAM, zipped},
	{"AWS::Serverless::GraphQLApi", "SchemaUri", KindCode, asURI, 0},
	{"AWS::Serverless::HttpApi", "DefinitionUri", KindCode, asSAM, 0},
	{"AWS::Serverless::LayerVersion", "ContentUri", KindCode, asSAM, zipped},
	{"AWS::Serverless::StateMachine", "DefinitionUri", KindCode, asSAM, 0},
	{"AWS::ServerlessRepo::Application", "LicenseUrl", KindCode, asURI, atRuntime},
	{"AWS::ServerlessRepo::Application", "ReadmeUrl", KindCode, asURI, atRuntime},
	{"AWS::StepFunctions::StateMachine", "DefinitionS3Location", KindCode, asObject, 0},
}

const serverlessRepo = "AWS::ServerlessRepo::Application"

// inlineProperties take the place of a location that Globals would give.
var inlineProperties = []string{"InlineCode", "ImageUri", "DefinitionBody", "Definition"}
