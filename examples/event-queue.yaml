# A queue that wakes `restack watch --queue URL` after an upload. Deploy it in
# the bucket's account and region, once for each daemon:
#
#   restack deploy restack-events examples/event-queue.yaml -p Bucket=my-builds
#
# Then have the bucket send its events to EventBridge, or straight to QueueArn.
AWSTemplateFormatVersion: "2010-09-09"
Description: S3 events for restack

Parameters:
  Bucket:
    Type: String
    Description: The name of the bucket that holds the sources
    MinLength: 3

Resources:
  Queue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: !Ref AWS::StackName
      # Polling finds whatever an expired event was about.
      MessageRetentionPeriod: 3600
      ReceiveMessageWaitTimeSeconds: 20
      # S3 and EventBridge cannot send to a queue under the aws/sqs KMS key.
      SqsManagedSseEnabled: true

  Rule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.s3]
        detail-type: [Object Created, Object Deleted]
        detail:
          bucket:
            name: [!Ref Bucket]
      Targets:
        - Id: Queue
          Arn: !GetAtt Queue.Arn

  Policy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Queue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: FromS3
            Effect: Allow
            Principal:
              Service: s3.amazonaws.com
            Action: sqs:SendMessage
            Resource: !GetAtt Queue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn: !Sub arn:${AWS::Partition}:s3:::${Bucket}
              StringEquals:
                aws:SourceAccount: !Ref AWS::AccountId
          - Sid: FromEventBridge
            Effect: Allow
            Principal:
              Service: events.amazonaws.com
            Action: sqs:SendMessage
            Resource: !GetAtt Queue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn: !GetAtt Rule.Arn

Outputs:
  QueueUrl:
    Value: !Ref Queue
  QueueArn:
    Value: !GetAtt Queue.Arn
