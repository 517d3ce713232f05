package trigger

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

const versionMark = "?versionId="

var (
	s3HostName = regexp.MustCompile(`^(?:(.+)\.)?s3(-fips|-accelerate|-external-1|-website)?(?:\.dualstack)?` +
		`(?:[.-]([a-z]{2,4}(?:-[a-z]+)+-\d+))?` +
		`\.(?:amazonaws\.(?:com|com\.cn|eu)|c2s\.ic\.gov|sc2s\.sgov\.gov|cloud\.adc-e\.uk|csp\.hci\.ic\.gov)\.?$`)
	// Old buckets may have capitals and underscores.
	bucketName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]*$`)
)

// s3Host is what an S3 host name says. The bucket is empty for path style.
type s3Host struct {
	bucket, region string
	website        bool
}

func parseS3Host(u *url.URL) (s3Host, bool) {
	match := s3HostName.FindStringSubmatch(hostPort(u))
	if match == nil {
		return s3Host{}, false
	}
	host := s3Host{bucket: match[1], region: match[3], website: match[2] == "-website"}
	if match[2] == "-external-1" {
		host.region = "us-east-1"
	}
	return host, true
}

func (h s3Host) locate(u *url.URL) (Location, error) {
	path := strings.TrimPrefix(cmp.Or(u.RawPath, u.EscapedPath()), "/")
	bucket := h.bucket
	if bucket == "" {
		bucket, path, _ = strings.Cut(path, "/")
	}
	key, err := url.QueryUnescape(path) // S3 reads "+" in a path as a space
	if err != nil || !bucketName.MatchString(bucket) {
		return Location{}, badS3(u.String())
	}
	return Location{Scheme: S3, Bucket: bucket, Key: key, Version: versionID(u.RawQuery), Region: h.region}, nil
}

// versionID leaves "+" alone: version ids may hold one, and never a space.
func versionID(query string) string {
	for pair := range strings.SplitSeq(query, "&") {
		if version, ok := strings.CutPrefix(pair, "versionId="); ok {
			if decoded, err := url.PathUnescape(version); err == nil {
				return decoded
			}
			return version
		}
	}
	return ""
}

func isPresigned(u *url.URL) bool {
	for name := range u.Query() {
		if strings.EqualFold(name, "X-Amz-Signature") || name == "Signature" {
			return true
		}
	}
	return false
}

// parseS3 reads what follows "s3://".
func parseS3(rest string) (Location, error) {
	loc := Location{Scheme: S3}
	if i := strings.LastIndex(rest, versionMark); i >= 0 {
		rest, loc.Version = rest[:i], versionID(rest[i+1:])
	}
	loc.Bucket, loc.Key, _ = strings.Cut(rest, "/")
	if !bucketName.MatchString(loc.Bucket) {
		return Location{}, badS3("s3://" + rest)
	}
	return loc, nil
}

func badS3(raw string) error {
	return fmt.Errorf("%s names no valid S3 bucket\nWrite it as s3://bucket/key", redact(raw))
}
