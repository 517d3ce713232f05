package awsclient

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// quotaCode is a throttle to the SDK, but CloudFormation means a quota by it.
const quotaCode = "LimitExceededException"

// Code returns the AWS error code in err, or "".
func Code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// StatusCode returns the HTTP status in err, or 0 if there was no response.
func StatusCode(err error) int {
	if re, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && re.Response != nil && re.Response.Response != nil {
		return re.Response.StatusCode
	}
	return 0
}

// IsThrottle reports whether AWS refused a call for coming too fast.
func IsThrottle(err error) bool {
	code := Code(err)
	if code == quotaCode {
		return false
	}
	_, listed := retry.DefaultThrottleErrorCodes[code]
	return listed || StatusCode(err) == http.StatusTooManyRequests
}

func isExpired(err error) bool {
	switch Code(err) {
	case "ExpiredToken", "ExpiredTokenException", "RequestExpired", "TokenRefreshRequired":
		return true
	}
	return false
}

// isRejection reports whether AWS refused the credentials themselves.
func isRejection(err error) bool {
	switch Code(err) {
	case "InvalidClientTokenId", "InvalidAccessKeyId", "InvalidToken", "UnrecognizedClientException", "SignatureDoesNotMatch":
		return true
	}
	return isExpired(err)
}

func isUnsent(err error) bool {
	_, ok := errors.AsType[*credentialsError](err)
	return ok
}

// lacksCredentials matches text because the SDK's chain simply ends in the
// instance role's provider, whose error has no type.
func lacksCredentials(err error) bool {
	return errors.Is(err, errNoCredentials) || strings.Contains(err.Error(), "no EC2 IMDS role found")
}

func isUntrusted(err error) bool {
	_, ok := errors.AsType[*tls.CertificateVerificationError](err)
	return ok
}

// explained gives an error new text and keeps its chain.
type explained struct {
	text  string
	cause error
}

func (e *explained) Error() string { return e.text }
func (e *explained) Unwrap() error { return e.cause }

// Explain shortens an SDK error to "Operation: Code: message", with a second
// line if there is something to do about it. The chain is kept for errors.Is
// and errors.As. Other errors, and nil, are returned as they are.
func Explain(err error) error {
	if err == nil {
		return nil
	}
	if lacksCredentials(err) && !strings.Contains(err.Error(), "\n") {
		return &explained{cause: err, text: errNoCredentials.Error() + "\n" +
			"Set AWS_PROFILE or pass --profile, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"}
	}
	noisy := outermost(err)
	if noisy == nil {
		return err
	}
	before, after, found := strings.Cut(err.Error(), noisy.Error())
	if !found { // explained already
		return err
	}
	text := before + summary(noisy) + after
	if next := advice(err); next != "" && !strings.Contains(text, "\n") {
		text += "\n" + next
	}
	return &explained{cause: err, text: text}
}

// summary describes an operation's or a provider's failure in one line.
func summary(err error) string {
	if op, ok := err.(*smithy.OperationError); ok { //nolint:errorlint // only the outermost error counts
		if creds, ok := errors.AsType[*credentialsError](op.Err); ok {
			return op.OperationName + ": " + summary(creds)
		}
		return op.OperationName + ": " + reason(op.Err)
	}
	if creds, ok := err.(*credentialsError); ok { //nolint:errorlint // as above
		if op := outermost(creds.cause); op != nil {
			return summary(op)
		}
	}
	return err.Error()
}

// outermost finds the first failed operation or provider in the chain.
func outermost(err error) error {
	op, isOp := errors.AsType[*smithy.OperationError](err)
	creds, isCreds := errors.AsType[*credentialsError](err)
	switch {
	case isOp && (!isCreds || errors.Is(op, creds)):
		return op
	case isCreds:
		return creds
	}
	return nil
}

func reason(err error) string {
	if limit := AsLimit(err); limit != nil {
		return limit.Error()
	}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		if message := api.ErrorMessage(); message != "" && message != api.ErrorCode() {
			return api.ErrorCode() + ": " + message
		}
		return api.ErrorCode()
	}
	if errors.Is(err, context.Canceled) {
		return context.Canceled.Error()
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err.Error()
	}
	if re, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		if status := StatusCode(err); status != 0 {
			return fmt.Sprintf("HTTP %d: %v", status, re.Err)
		}
		return fmt.Sprint(re.Err)
	}
	return err.Error()
}

func advice(err error) string {
	switch {
	case errors.Is(err, context.Canceled):
		return ""
	case isExpired(err):
		return "The AWS credentials have expired: renew them, for example with `aws sso login`"
	case isRejection(err):
		return "AWS does not accept these credentials: check the profile or AWS_ACCESS_KEY_ID, the clock, and that the region is enabled"
	case isUntrusted(err):
		return "Set AWS_CA_BUNDLE if the endpoint or a proxy uses a private certificate authority"
	case isUnreachable(err):
		return "The AWS endpoint cannot be reached: check the network, the region and AWS_ENDPOINT_URL"
	case isUnsent(err) && Code(err) == "AccessDenied":
		return "Check that the role exists, that it trusts the caller, and its external id"
	case isUnsent(err) && !IsThrottle(err):
		return "Check the AWS profile, and log in again if it uses SSO: `aws sso login`"
	}
	return ""
}
