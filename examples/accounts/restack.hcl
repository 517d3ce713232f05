# One template in every account and region:
#
#   restack apply --var 'accounts=["111111111111", "222222222222"]'
#
# To follow a vendor's template instead, add --var template=URL.

variable "accounts" { type = list(string) }
variable "regions" { default = ["us-east-1", "eu-west-1"] }
variable "template" { default = "alerts.yaml" }

variable "role" {
  description = "A role in each account that your credentials may assume"
  default     = "OrganizationAccountAccessRole"
}

stack "alerts" {
  for_each = {
    for pair in setproduct(var.accounts, var.regions) :
    "${pair[0]}/${pair[1]}" => { account = pair[0], region = pair[1] }
  }

  name        = "alerts"
  template    = var.template
  account     = each.value.account
  region      = each.value.region
  assume_role = "arn:aws:iam::${each.value.account}:role/${var.role}"
}
