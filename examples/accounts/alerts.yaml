Resources:
  Topic:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: Alerts
Outputs:
  TopicArn: {Value: !Ref Topic}
