# Uploads a template, then updates what uses it. Copy to .github/workflows/.
# The repository holds restack.hcl, and my-builds holds a Linux build of restack.
name: deploy

on:
  push:
    branches: [main]

permissions:
  contents: read
  id-token: write

# Runners share no locks, so only one may run at a time.
concurrency:
  group: deploy
  cancel-in-progress: false

jobs:
  deploy:
    runs-on: ubuntu-latest
    env:
      TEMPLATE: s3://my-builds/app.yaml
    steps:
      - uses: actions/checkout@v4
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: arn:aws:iam::123456789012:role/my-deployer
          aws-region: us-east-1
      - name: Install restack
        run: |
          aws s3 cp s3://my-builds/tools/restack "$RUNNER_TEMP/restack"
          sudo install "$RUNNER_TEMP/restack" /usr/local/bin/restack
      - name: Upload and deploy
        run: |
          aws s3 cp app.yaml "$TEMPLATE"
          restack apply --changed "$TEMPLATE"
