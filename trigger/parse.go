package trigger

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
)

var schemePrefix = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]*)://`)

// Parse reads a path, or a file://, https://, s3://, ssm:// or
// secretsmanager:// URL. A relative path starts at dir.
//
// Every spelling of an S3 URL gives an S3 location, but a presigned URL or a
// website endpoint is HTTP. The key in s3:// is literal, as in the AWS CLI; in
// https:// escapes are decoded and "+" is a space. Plain http:// is accepted
// only for loopback and S3 hosts.
func Parse(raw, dir string) (Location, error) {
	if strings.TrimSpace(raw) == "" {
		return Location{}, errors.New("the location is empty\nGive a path, an https:// URL or s3://bucket/key")
	}
	trimmed := strings.TrimSpace(raw)
	match := schemePrefix.FindStringSubmatch(trimmed)
	if match == nil {
		return parsePath(raw, dir)
	}
	switch scheme := strings.ToLower(match[1]); scheme {
	case "s3":
		return parseS3(trimmed[len(match[0]):])
	case "ssm", "secretsmanager":
		return parseName(Scheme(scheme), trimmed[len(match[0]):])
	case "file":
		return parseFileURL(trimmed[len(match[0]):], dir)
	case "http", "https":
		return parseHTTP(trimmed)
	default:
		return Location{}, fmt.Errorf("%s:// locations are not supported\nGive a path, an https:// URL or s3://bucket/key", scheme)
	}
}

func parsePath(path, dir string) (Location, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	abs, err := filepath.Abs(path)
	if err != nil {
		return Location{}, fmt.Errorf("resolve %s: %w", path, err)
	}
	return Location{Scheme: File, Path: abs}, nil
}

// parseFileURL also takes the AWS CLI's relative form, file://app.yaml.
func parseFileURL(path, dir string) (Location, error) {
	if rest, ok := strings.CutPrefix(path, "localhost/"); ok {
		path = "/" + rest
	}
	if decoded, err := url.PathUnescape(path); err == nil {
		path = decoded
	}
	if path == "" {
		return Location{}, errors.New("file:// names no file\nAdd a path")
	}
	return parsePath(filepath.FromSlash(path), dir)
}

func parseHTTP(raw string) (Location, error) {
	u, err := url.Parse(raw)
	if err != nil || u.Hostname() == "" {
		// The parser's own error quotes the URL, secrets included.
		return Location{}, fmt.Errorf("%s is not a valid URL\nCheck its host and port, and write a literal %% as %%25", redact(raw))
	}
	host, isS3 := parseS3Host(u)
	if isS3 && !host.website && !isPresigned(u) {
		return host.locate(u)
	}
	loc := Location{Scheme: HTTP, URL: raw}
	if u.Scheme == "http" && !isS3 && !isLoopback(u) {
		return Location{}, fmt.Errorf("%s is plain HTTP, which anyone on the way could alter\nUse https://", loc)
	}
	return loc, nil
}

// redact keeps only the parts of an unparsable URL that cannot be secret.
func redact(raw string) string {
	scheme, rest, _ := strings.Cut(raw, "://")
	if strings.Contains(rest, "@") {
		return scheme + "://..."
	}
	if i := strings.IndexAny(rest, "?#"); i >= 0 {
		rest = rest[:i]
	}
	return scheme + "://" + rest
}

func isLoopback(u *url.URL) bool {
	if addr, err := netip.ParseAddr(u.Hostname()); err == nil {
		return addr.IsLoopback()
	}
	return strings.EqualFold(u.Hostname(), "localhost")
}
