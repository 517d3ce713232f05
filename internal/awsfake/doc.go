// Package awsfake is a stateful double of CloudFormation, S3, STS, SSM, Secrets
// Manager, Lambda and SNS that the real SDK talks to. It imports no product
// package, so that it judges the product independently.
//
//	aws := awsfake.New(awsfake.Options{OperationTime: time.Minute})
//	aws.CreateBucket("builds", awsfake.Bucket{Versioned: true})
//	aws.PutObject("builds", "app.yaml", template)
//	client := cloudformation.NewFromConfig(aws.Config())
//	...
//	stack, ok := aws.Stack("app") // status, operations, what is deployed
//
// # Connecting
//
// A [Server] is an http.Handler for every service and an http.RoundTripper
// that needs no socket. [Scope.Config] uses the latter; [Scope.Env] points a
// child process at the former. The signature's scope gives the service and
// region, the access key gives the account, and signatures are not verified.
// An unsigned request is for S3, in path style.
//
// # Time
//
// Only functions get goroutines. What has fallen due by time.Now happens when
// the next request or inspection arrives, so the double runs under
// testing/synctest. Ids and faults are drawn from [Options.Seed].
//
// # Arranging and inspecting
//
// The methods of [Scope] act on one account and region. A Server has those of
// the default one, and [Server.In] gives any other. They make outside changes
// (CreateStack, UpdateStack, DeleteStack, SeedStack, ForceStatus, PutParameter,
// PutSecret) and show the truth (Stack, Stacks, Operations, ChangeSets,
// StackSet). Buckets and organizational units are global. [Server.Wait] sleeps
// until every operation has ended.
// [Server.Calls] is the log of requests; arranging is never logged or faulted.
//
// # Failures
//
// A resource with a property FakeFail, at any depth, fails its create or update
// with that reason unless it evaluates to "". See also [Scope.FailRollback],
// [Scope.FailDelete], [Server.FailInstance], [Server.DelayRole],
// [Server.ExpireCredentials], [Server.SetFaults] and [Server.SetHooks].
//
// # Custom resources
//
// [Server.SetFunction] registers Go code for Lambda's Invoke, and
// [Server.Subscribe] a topic for SNS's Publish. A custom resource whose
// ServiceToken is either gets CloudFormation's requests; any other does nothing.
// Its ResponseURL is on the listener that last served a request, or else at
// [Endpoint]. In process, a provider that uses http.DefaultClient needs that
// client's Transport set to the Server. NoEcho masks nothing.
//
// # Not modelled
//
// Other resources do nothing and are deployed one at a time. Transforms are not
// expanded, apart from AWS::Include inside a resource. Dynamic references stay
// as text. Stack policies and rollback alarms are stored but not enforced.
// Only the properties in the table createOnly cause a replacement. A stack
// set's instances are records, not stacks. There is no IAM, import, drift
// detection, property value in a change set or multipart upload. Nor is there
// validation before a deployment, a bucket's owner, a conflict between two
// uploads, expiry of deleted stacks, or a function that is not ready or is
// invoked twice for one event. Tests bring those about with hooks, if at all.
package awsfake
