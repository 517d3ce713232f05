package main

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/aws/aws-lambda-go/cfn"

	"github.com/restack/restack/internal/awsfake"
)

// setFunction makes a function, and sets $PROVIDER to its ARN.
func setFunction(ts *script, args []string) {
	const arn = "arn:aws:lambda:us-east-1:" + awsfake.DefaultAccount + ":function:provider"
	ended := make(chan struct{})
	ts.Defer(func() { close(ended) })
	code := map[string]awsfake.Function{
		"vault":  vault,
		"silent": func(context.Context, []byte) ([]byte, error) { <-ended; return nil, nil },
	}[args[0]]
	if code == nil {
		ts.Fatalf("there is no function %s", args[0])
	}
	worldOf(ts).aws.SetFunction(arn, code)
	ts.Setenv("PROVIDER", arn)
}

// vault answers with a NoEcho Token. Asked to Fail, it quotes all it was sent.
func vault(_ context.Context, payload []byte) ([]byte, error) {
	var e cfn.Event
	if err := json.Unmarshal(payload, &e); err != nil {
		return nil, err
	}
	r := cfn.NewResponse(&e)
	r.Status, r.PhysicalResourceID, r.NoEcho = cfn.StatusSuccess, "vault", true
	r.Data = map[string]any{"Token": fmt.Sprint("canary-data-", e.ResourceProperties["Serial"])}
	if e.ResourceProperties["Fail"] == "yes" && e.RequestType != cfn.RequestDelete {
		r.Status, r.Reason = cfn.StatusFailed, fmt.Sprint("refused ", e.ResourceProperties, e.OldResourceProperties, " at ", e.ResponseURL)
	}
	if e.ResponseURL == "" {
		return json.Marshal(r)
	}
	return nil, r.Send()
}
