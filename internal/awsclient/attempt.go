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

func reportTo(onCall func(Call)) wrapper {
	return func(ctx context.Context, send func() error) error {
		err := send()
		if !isUnsent(err) {
			onCall(Call{awsmiddleware.GetServiceID(ctx), awsmiddleware.GetOperationName(ctx), IsThrottle(err)})
		}
		return err
	}
}
