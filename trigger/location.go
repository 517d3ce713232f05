package trigger

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// Scheme says how a Location is read. More may be added.
type Scheme string

// The schemes that Parse returns.
const (
	File Scheme = "file"
	HTTP Scheme = "http" // HTTPS too
	S3   Scheme = "s3"

	// These hold a Value, not Content.
	SSM            Scheme = "ssm"
	SecretsManager Scheme = "secretsmanager"
)

// Location is an address whose content may change.
type Location struct {
	Scheme Scheme
	// Path is a File's absolute path.
	Path string
	// URL is an HTTP location's whole URL. It may hold secrets: print String instead.
	URL string
	// These name an S3 object. Region is set only if the spelling had one.
	// Key is also the name or ARN of a parameter or a secret.
	Bucket, Key, Version, Region string
}

// String returns a canonical form that is safe to print: a URL has no userinfo
// or query, and a path below the working directory is relative to it.
func (l Location) String() string {
	switch l.Scheme {
	case S3:
		if l.Version != "" {
			return "s3://" + l.Bucket + "/" + l.Key + versionMark + l.Version
		}
		return "s3://" + l.Bucket + "/" + l.Key
	case SSM, SecretsManager:
		return string(l.Scheme) + "://" + l.Key
	case HTTP:
		u, err := url.Parse(l.URL)
		if err != nil {
			return "(invalid URL)"
		}
		return u.Scheme + "://" + hostPort(u) + u.EscapedPath()
	}
	if wd, err := os.Getwd(); err == nil {
		if rel, err := filepath.Rel(wd, l.Path); err == nil && filepath.IsLocal(rel) {
			return rel
		}
	}
	return l.Path
}

// Covers reports whether other is the same object as l, whatever its region,
// query or version, or lies in the prefix or directory that l names.
func (l Location) Covers(other Location) bool {
	l, other = l.object(), other.object()
	if l.Scheme != other.Scheme {
		return false
	}
	switch l.Scheme {
	case File:
		return within(l.Path, other.Path) || within(realPath(l.Path), realPath(other.Path))
	case HTTP, S3, SSM, SecretsManager:
		return holds(l.String(), other.String())
	}
	return false
}

func (l Location) isValue() bool { return l.Scheme == SSM || l.Scheme == SecretsManager }

func (l Location) isPrefix() bool {
	return l.Scheme == S3 && (l.Key == "" || strings.HasSuffix(l.Key, "/"))
}

// object drops the version, and sees the S3 object behind a presigned or website URL.
func (l Location) object() Location {
	if u, err := url.Parse(l.URL); l.Scheme == HTTP && err == nil {
		if host, ok := parseS3Host(u); ok {
			if object, err := host.locate(u); err == nil {
				l = object
			}
		}
	}
	l.Version = ""
	return l
}

func holds(parent, child string) bool {
	return parent == child || strings.HasPrefix(child, strings.TrimSuffix(parent, "/")+"/")
}

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// hostPort is the host in lower case, without its scheme's default port.
func hostPort(u *url.URL) string {
	if u.Scheme == "https" {
		return strings.TrimSuffix(strings.ToLower(u.Host), ":443")
	}
	return strings.TrimSuffix(strings.ToLower(u.Host), ":80")
}
