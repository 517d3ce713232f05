Parameters:
  Size: {Type: String, Default: small}
  Fail: {Type: String, Default: ""}
Resources:
  Topic:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: !Sub v1-${Size}
      FakeFail: !Ref Fail
Outputs:
  Version: {Value: v1}
  Size: {Value: !Ref Size}
