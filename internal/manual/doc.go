// Package manual has only tests. They check the README, the docs and the
// examples against the product.
//
// A block marked hcl is a restack config; Terraform's are marked terraform.
package manual
