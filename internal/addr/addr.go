// Package addr reads addresses, such as stack.fn[0] and stack.fn["eu"].
package addr

import "strings"

// Block returns the address without its index or key.
func Block(address string) string {
	name, _, _ := strings.Cut(address, "[")
	return name
}

// Matches reports whether pattern names the instance at address, or its whole block.
func Matches(pattern, address string) bool {
	return pattern == address || pattern == Block(address)
}
