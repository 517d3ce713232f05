package awsclient

import (
	"context"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go/middleware"
)

// A wrapper surrounds one attempt, which it makes by calling send.
type wrapper func(ctx context.Context, send func() error) error

// eachAttempt puts wrap inside the retry loop and before signing, so that a
// long wait cannot age the signature.
func eachAttempt(id string, wrap wrapper) func(*middleware.Stack) error {
	step := middleware.FinalizeMiddlewareFunc(id, func(
		ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
	) (out middleware.FinalizeOutput, meta middleware.Metadata, err error) {
		err = wrap(ctx, func() (err error) {
			out, meta, err = next.HandleFinalize(ctx, in)
			return err
		})
		return out, meta, err
	})
	return func(stack *middleware.Stack) error {
		if _, ok := stack.Finalize.Get("Retry"); !ok {
			return stack.Finalize.Add(step, middleware.Before)
		}
		return stack.Finalize.Insert(step, "Retry", middleware.After)
	}
}

// reportTo sits outside deserialization, which only a request that is sent reaches.
func reportTo(onCall func(Call)) func(*middleware.Stack) error {
	step := middleware.DeserializeMiddlewareFunc("RestackCalls", func(
		ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler,
	) (middleware.DeserializeOutput, middleware.Metadata, error) {
		out, meta, err := next.HandleDeserialize(ctx, in)
		onCall(Call{awsmiddleware.GetServiceID(ctx), awsmiddleware.GetOperationName(ctx), IsThrottle(err)})
		return out, meta, err
	})
	return func(stack *middleware.Stack) error { return stack.Deserialize.Add(step, middleware.Before) }
}
