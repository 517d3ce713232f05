package cfn

import (
	"strings"
	"testing"

	"github.com/aws/smithy-go"
)

func invalid(message string) error {
	return &smithy.GenericAPIError{Code: "ValidationError", Message: message}
}

func TestPausedFailureIsAMove(t *testing.T) {
	if !hasMoved(invalid("This stack is currently in a non-terminal [UPDATE_FAILED] state.")) {
		t.Error("it counts as a refusal of the request itself")
	}
}

func TestLongRefusalIsCut(t *testing.T) {
	long := strings.Repeat("x", 60_000)
	for _, message := range []string{"Value '" + long + "' is too long", "Value " + long + " is too long"} {
		if got := Refusal(invalid(message)); len(got) > 2000 || !strings.Contains(got, "Value") || !strings.Contains(got, "is too long") {
			t.Errorf("got %d bytes: %.300s", len(got), got)
		}
	}
}
