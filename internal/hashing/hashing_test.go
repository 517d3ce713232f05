package hashing_test

import (
	"testing"

	"github.com/restack/restack/internal/hashing"
)

func TestFieldsAreGolden(t *testing.T) {
	const want = "15d56d3ba22adf459239b73cd472dea657a8eda8e7c94d19dff158ec19d17719" // printf '1:a0:2:é' | sha256sum
	if got := hashing.Fields("a", "", "é"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
