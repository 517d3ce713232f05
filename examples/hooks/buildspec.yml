# Uploads a template, then updates what uses it, in CodeBuild.
# The source holds restack.hcl, and my-builds holds a Linux build of restack.
# Builds share no locks, so set the project's concurrent build limit to 1.
version: 0.2

env:
  variables:
    TEMPLATE: s3://my-builds/app.yaml

phases:
  install:
    commands:
      - aws s3 cp s3://my-builds/tools/restack /tmp/restack
      - install /tmp/restack /usr/local/bin/restack
  # Not post_build, which also runs after a failed build.
  build:
    commands:
      - aws s3 cp app.yaml "$TEMPLATE"
      - restack apply --changed "$TEMPLATE"
