package schedule_test

import (
	"testing"

	"github.com/restack/restack/internal/schedule"
)

func TestClaims(t *testing.T) {
	var claims schedule.Claims[string]
	if claims.Taken("a") || !claims.Take("a") {
		t.Fatal("a key is free at first, and asking does not claim it")
	}
	if !claims.Taken("a") || claims.Take("a") || claims.Taken("b") {
		t.Fatal("only the claimed key is taken")
	}
	if claims.Release("a"); claims.Taken("a") || !claims.Take("a") {
		t.Fatal("a released key is free")
	}
}
