# A bucket for restack's copies of content. Deploy it once in each account and region:
#
#   restack deploy restack-artifacts examples/artifact-bucket.yaml
#
# Then set artifact_bucket = "artifacts-{account}-{region}", or pass --artifact-bucket.
AWSTemplateFormatVersion: "2010-09-09"
Description: Copies of deployed content, named by hash, for restack

Resources:
  Bucket:
    Type: AWS::S3::Bucket
    # Other stacks depend on the copies. Only a failed first create removes the
    # bucket, so that its name is free for the next attempt.
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketName: !Sub artifacts-${AWS::AccountId}-${AWS::Region}
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault:
              SSEAlgorithm: AES256
      OwnershipControls:
        Rules:
          - ObjectOwnership: BucketOwnerEnforced
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      # Add no rule that expires restack/sha256/: a rollback reads old copies.
      LifecycleConfiguration:
        Rules:
          - Id: StrayCustomResourceResponses
            Prefix: restack/responses/
            ExpirationInDays: 7
            Status: Enabled

  Policy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: TLSOnly
            Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource:
              - !Sub arn:${AWS::Partition}:s3:::${Bucket}
              - !Sub arn:${AWS::Partition}:s3:::${Bucket}/*
            Condition:
              Bool:
                aws:SecureTransport: "false"

Outputs:
  BucketName:
    Value: !Ref Bucket
