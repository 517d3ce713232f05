// Package hashing spells SHA-256 as digests, pins and stored names hold it.
// Changing a result would redeploy every stack.
package hashing

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// Bytes returns the SHA-256 of data, in hex.
func Bytes(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Fields hashes each field as LENGTH:TEXT, so that none can run into the next.
func Fields(fields ...string) string {
	var text []byte
	for _, field := range fields {
		text = fmt.Appendf(text, "%d:%s", len(field), field)
	}
	return Bytes(text)
}
