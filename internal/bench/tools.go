package main

import (
	"context"
	"crypto/md5"
	"encoding/json"
	"fmt"
	"path/filepath"
)

// A tool is something that deploys stacks.
type tool interface {
	name() string
	// create writes the config and creates every stack.
	create(ctx context.Context, s site) error
	// prepare returns the command to measure. changedKey is empty if nothing has changed.
	prepare(s site, changedKey string) ([]string, error)
}

type restack struct{ binary string }

const restackConfig = `stack "app" {
  count    = %d
  template = "s3://%s/templates/${count.index}.yaml"
}
`

func (restack) name() string { return "restack" }

func (r restack) create(ctx context.Context, s site) error {
	if err := s.write("restack.hcl", fmt.Appendf(nil, restackConfig, len(s.revisions), bucket)); err != nil {
		return err
	}
	_, err := s.run(ctx, r.binary, "apply", "--quiet", "--concurrency=500")
	return err
}

func (r restack) prepare(_ site, changedKey string) ([]string, error) {
	if changedKey == "" {
		return []string{r.binary, "apply"}, nil
	}
	return []string{r.binary, "apply", "--changed", "s3://" + bucket + "/" + changedKey}, nil
}

type terraform struct{ dir string }

// Terraform cannot see new bytes at an old URL, so it is handed each ETag, at no
// cost. Only moto reads the URL, and it finds the object in its own store.
const terraformConfig = `provider "aws" {
  s3_use_path_style           = true
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_region_validation      = true
  skip_requesting_account_id  = true
  endpoints {
    cloudformation = %[1]q
    iam            = %[1]q
    s3             = %[1]q
    sts            = %[1]q
  }
}

locals {
  etags = jsondecode(file("etags.json"))
}

resource "aws_cloudformation_stack" "app" {
  count        = length(local.etags)
  name         = "app-${count.index}"
  template_url = "https://%[2]s.s3.amazonaws.com/templates/${count.index}.yaml?etag=${local.etags[count.index]}"
}
`

func (terraform) name() string { return "Terraform" }

func (t terraform) binary() string { return filepath.Join(t.dir, "bin", "terraform") }

func (t terraform) create(ctx context.Context, s site) error {
	if err := s.write("main.tf", fmt.Appendf(nil, terraformConfig, s.endpoint, bucket)); err != nil {
		return err
	}
	apply, err := t.prepare(s, "")
	if err != nil {
		return err
	}
	// With -plugin-dir, Terraform asks no registry.
	if _, err := s.run(ctx, t.binary(), "init", "-no-color", "-plugin-dir="+filepath.Join(t.dir, "plugins")); err != nil {
		return err
	}
	_, err = s.run(ctx, append(apply, "-parallelism=100")...)
	return err
}

func (t terraform) prepare(s site, _ string) ([]string, error) {
	etags := make([]string, len(s.revisions))
	for i, revision := range s.revisions {
		etags[i] = fmt.Sprintf("%x", md5.Sum(template(i, revision)))
	}
	data, err := json.Marshal(etags)
	if err != nil {
		return nil, err
	}
	return []string{t.binary(), "apply", "-auto-approve", "-input=false", "-no-color"}, s.write("etags.json", data)
}
