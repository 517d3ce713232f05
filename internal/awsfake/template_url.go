package awsfake

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

const (
	maxTemplateBody = 51_200
	maxTemplateSize = 1_000_000
	maxTemplateURL  = 5_120
)

type location struct{ bucket, key, version string }

// s3Host leaves out website, dual-stack, FIPS and accelerate hosts.
var s3Host = regexp.MustCompile(`^(?:(.+)\.)?s3(?:[.-][a-z]{2}(?:-gov)?-[a-z]+-\d)?\.amazonaws\.com$`)

func parseTemplateURL(raw string) (location, error) {
	if len(raw) > maxTemplateURL {
		return location{}, constraint("templateURL", raw, "have length less than or equal to 5120")
	}
	u, err := url.Parse(raw)
	if err == nil && u.Scheme == "s3" {
		return location{}, invalid("S3 error: Domain name specified in %s is not a valid S3 domain", u.Host)
	}
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || !s3Host.MatchString(u.Host) {
		return location{}, invalid("TemplateURL must be a supported URL.")
	}
	at := location{s3Host.FindStringSubmatch(u.Host)[1], strings.TrimPrefix(u.Path, "/"), u.Query().Get("versionId")}
	if at.bucket == "" {
		at.bucket, at.key, _ = strings.Cut(at.key, "/")
	}
	return at, nil
}

// fetchTemplate reads a TemplateURL as CloudFormation does: now, as the caller.
func (s *Server) fetchTemplate(raw string) (*template, error) {
	at, err := parseTemplateURL(raw)
	if err != nil {
		return nil, err
	}
	found, err := s.s3.read(at, false)
	switch {
	case errors.Is(err, errNoSuchKey):
		return nil, invalid("S3 object does not exist. Bucket: %s, key: %s", at.bucket, at.key)
	case errors.Is(err, errNoSuchBucket):
		return nil, invalid("S3 error: The specified bucket does not exist")
	case err != nil:
		return nil, invalid("S3 error: Access Denied")
	case len(found.Body) > maxTemplateSize:
		return nil, invalid("Template may not exceed 1000000 bytes in size.")
	}
	return s.template(string(found.Body))
}

// requestedTemplate reads the template of a call. previous may be nil.
func (s *Server) requestedTemplate(f form, previous *template) (*template, error) {
	body, address, reuse := f.Get("TemplateBody"), f.Get("TemplateURL"), f.flag("UsePreviousTemplate")
	switch {
	case body != "" && address != "", reuse && body+address != "":
		return nil, invalid("Specify exactly one of TemplateBody, TemplateURL and UsePreviousTemplate.")
	case len(body) > maxTemplateBody:
		return nil, constraint("templateBody", body, "have length less than or equal to 51200")
	case body != "":
		return s.template(body)
	case address != "":
		return s.fetchTemplate(address)
	case reuse && previous != nil:
		return previous, nil
	}
	return nil, invalid("Either Template URL or Template Body must be specified.")
}

// template parses each body once, since thousands of stacks may share it.
func (s *Server) template(body string) (*template, error) {
	if t := s.templates[body]; t != nil {
		return t, nil
	}
	t, err := parseTemplate(body)
	if err == nil {
		s.templates[body] = t
	}
	return t, err
}
