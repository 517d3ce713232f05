Parameters:
  Bucket: {Type: String}
  Key: {Type: String}
Resources:
  Layer:
    Type: AWS::Lambda::LayerVersion
    Properties:
      LayerName: !Ref AWS::StackName
      Content:
        S3Bucket: !Ref Bucket
        S3Key: !Ref Key
Outputs:
  Arn: {Value: !Ref Layer}
