package cfn

import (
	"errors"
	"net/http"
	"strings"

	"github.com/aws/smithy-go"

	"github.com/restack/restack/internal/awsclient"
)

// CloudFormation tells most of its errors apart by message only.

func validationMessage(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok && api.ErrorCode() == "ValidationError" {
		return api.ErrorMessage()
	}
	return ""
}

// isMissing needs the prefix, since errors about a template in S3 also say "does not exist".
func isMissing(err error) bool {
	m := validationMessage(err)
	return strings.HasPrefix(m, "Stack") && strings.Contains(m, "does not exist")
}

func isNoUpdates(err error) bool {
	m := validationMessage(err)
	return strings.Contains(m, "No updates are to be performed")
}

func isTokenUsed(err error) bool { return awsclient.Code(err) == "TokenAlreadyExistsException" }

// isNewRole reports the error that IAM's eventual consistency gives for a role just made.
func isNewRole(err error) bool {
	return strings.Contains(validationMessage(err), "cannot be assumed")
}

// hasMoved reports whether the stack is no longer as it was seen.
func hasMoved(err error) bool {
	m := validationMessage(err)
	return isMissing(err) || awsclient.Code(err) == "AlreadyExistsException" ||
		strings.Contains(m, "state and can not be updated") ||
		strings.Contains(m, "currently in a non-terminal") ||
		strings.Contains(m, "cannot be deleted while in status") ||
		strings.Contains(m, "cannot be called from current stack status")
}

// IsRefusal reports whether AWS answered, and said no. After any other error
// the call may have taken effect.
func IsRefusal(err error) bool {
	status := awsclient.StatusCode(err)
	return status >= 400 && status < 500 && status != http.StatusRequestTimeout && !awsclient.IsThrottle(err)
}

// Refusal words an error for which IsRefusal holds.
func Refusal(err error) string {
	// Some errors quote the whole template.
	const longest = 2000
	message := awsclient.Explain(err).Error()
	if len(message) > longest {
		head, _, _ := strings.Cut(message, "'")
		tail := message[max(strings.LastIndex(message, "'")+1, len(message)-longest/2):]
		message = strings.ToValidUTF8(head[:min(len(head), 200)]+"... "+tail, "")
	}
	switch {
	case awsclient.Code(err) == "InsufficientCapabilitiesException":
		message += "\nRead the template, and add that to capabilities (or --capabilities) if you agree"
	case strings.Contains(message, "TerminationProtection is enabled"):
		message += "\nTo delete it, first apply with termination_protection = false"
	case isNewRole(err):
		message += "\nCheck that the role exists and trusts cloudformation.amazonaws.com"
	case strings.Contains(message, "S3 error"):
		message += "\nCloudFormation reads templates as the caller: check its s3:GetObject permission"
	}
	return message
}
