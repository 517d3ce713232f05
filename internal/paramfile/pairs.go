package paramfile

import (
	"fmt"
	"strings"
)

// Pairs reads the KEY=VALUE of each use of a flag. The last of a key wins.
func Pairs(given []string) (map[string]string, error) {
	values := make(map[string]string, len(given))
	for i, pair := range given {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			// The text is not quoted: it may be the second half of a secret.
			return nil, fmt.Errorf("value number %d is not KEY=VALUE\nGive the flag once for each key, and quote a value that has spaces", i+1)
		}
		if name, rest, ok := strings.Cut(value, ",ParameterValue="); ok && key == "ParameterKey" {
			key, value = name, rest // as the aws cli spells it
		}
		values[key] = value
	}
	return values, nil
}
