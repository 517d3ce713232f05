# Runs a migration once for each new build of a package. The function gets one
# Update whenever the package's bytes change, and none in between.
#
#   restack apply --var function=arn:aws:lambda:us-east-1:123456789012:function:migrate

variable "function" { description = "The ARN of the Lambda function that migrates" }
variable "package" { default = "s3://builds/migrations.zip" }

source "package" { url = var.package }

custom_resource "migrate" {
  mode                = "invoke"
  service_token       = var.function
  resource_type       = "Migration"
  resource_properties = { Database = "orders", Package = source.package.url }
  triggers            = { package = source.package.sha256 }
  timeouts            = { update = "10m" }
}
