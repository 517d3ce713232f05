package secret_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/restack/restack/internal/secret"
)

func TestMask(t *testing.T) {
	secrets := []string{"hunter2", "hunter2-extra", `a "b" c/d`, "42", "", " padded\n"}
	for text, want := range map[string]string{
		"xhunter2y hunter2-extra":      "x(secret)y (secret)",
		`{"k":"a \"b\" c/d"}`:          `{"k":"(secret)"}`,
		"?k=a+%22b%22+c%2Fd":           "?k=(secret)",
		"port 42, not 1423":            "port (secret), not 1423",
		"value [padded] is not usable": "value [(secret)] is not usable",
	} {
		if got := secret.Mask(text, secrets); got != want {
			t.Errorf("Mask(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestErrorKeepsItsChain(t *testing.T) {
	err := secret.Error(fmt.Errorf("hunter2: %w", io.EOF), []string{"hunter2"})
	if err.Error() != "(secret): EOF" || !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
}
