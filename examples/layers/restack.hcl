# Two layers, each used by one function:
#
#   restack graph
#   restack apply
#
# After an edit to layers/1, the next apply updates stack.layer[1] and stack.fn[1] alone.

variable "artifact_bucket" {
  description = "A bucket for the layers' zips. The default is the one that ../artifact-bucket.yaml makes"
  default     = "artifacts-{account}-{region}"
}

defaults {
  artifact_bucket = var.artifact_bucket
}

source "code" {
  count = 2
  url   = "layers/${count.index}"
}

stack "layer" {
  count    = length(source.code)
  template = "layer.yaml"
  parameters = {
    Bucket = source.code[count.index].bucket
    Key    = source.code[count.index].key
  }
}

stack "fn" {
  count        = length(stack.layer)
  template     = "fn.yaml"
  capabilities = ["IAM"]
  parameters   = { LayerArn = stack.layer[count.index].outputs.Arn }
}
