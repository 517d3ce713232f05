package awsfake

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/xml"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

func (q *request) readS3() {
	query := q.http.URL.Query()
	q.Bucket, q.Key, _ = strings.Cut(strings.TrimPrefix(q.http.URL.Path, "/"), "/")
	q.VersionID = query.Get("versionId")
	verb := map[string]string{"GET": "Get", "HEAD": "Head", "PUT": "Put", "DELETE": "Delete", "POST": "Post"}[q.http.Method]
	switch {
	case query.Has("uploads") || query.Has("uploadId"):
		q.Action = "MultipartUpload"
	case query.Has("tagging") || query.Has("acl") || query.Has("policy") || query.Has("attributes"):
		q.Action = verb + "Subresource"
	case q.http.Header.Get("X-Amz-Copy-Source") != "":
		q.Action = "CopyObject"
	case q.Key != "":
		q.Action = verb + "Object"
	default:
		q.Action = bucketAction(verb, query)
	}
}

func bucketAction(verb string, query url.Values) string {
	switch {
	case query.Has("versioning"):
		return verb + "BucketVersioning"
	case query.Has("location"):
		return "GetBucketLocation"
	case query.Has("versions"):
		return "ListObjectVersions"
	case query.Has("delete"):
		return "DeleteObjects"
	case verb == "Get":
		return "ListObjectsV2"
	case verb == "Put":
		return "CreateBucket"
	}
	return verb + "Bucket"
}

func (o *objectStore) serve(q *request) error {
	if q.Action == "CreateBucket" {
		return o.serveCreateBucket(q)
	}
	if err := cmp.Or(q.checkPresigned(), o.authorize(q)); err != nil {
		return err
	}
	switch q.Action {
	case "GetObject", "HeadObject":
		return o.serveGet(q)
	case "PutObject":
		return o.servePut(q)
	case "CopyObject":
		return o.serveCopy(q)
	case "DeleteObject":
		if err := o.checkConditions(q); err != nil {
			return err
		}
	case "GetBucketLocation":
		name := strings.TrimPrefix(o.buckets[q.Bucket].Region, DefaultRegion)
		_, err := q.reply.WriteString("<LocationConstraint>" + name + "</LocationConstraint>")
		return err
	case "HeadBucket", "ListObjectsV2", "ListObjectVersions", "DeleteObjects", "GetBucketVersioning", "PutBucketVersioning":
	default:
		return errNotImplemented
	}
	r := q.http.Clone(q.http.Context())
	r.Body = io.NopCloser(bytes.NewReader(q.body))
	o.fallback.ServeHTTP(q.reply, r)
	return nil
}

var (
	errNotImplemented = refusal(501, "NotImplemented", "A header you provided implies functionality that is not implemented")
	errSignature      = refusal(403, "SignatureDoesNotMatch", "The request signature we calculated does not match the signature you provided.")
	errPrecondition   = refusal(412, "PreconditionFailed", "At least one of the pre-conditions you specified did not hold")
)

// checkPresigned refuses a URL that has expired or lacks a header it signed.
func (q *request) checkPresigned() error {
	query := form{q.http.URL.Query()}
	signed, err := time.Parse("20060102T150405Z", query.Get("X-Amz-Date"))
	if err == nil && q.Time.Sub(signed) > time.Duration(query.number("X-Amz-Expires"))*time.Second {
		return refusal(403, "AccessDenied", "Request has expired")
	}
	for name := range strings.SplitSeq(query.Get("X-Amz-SignedHeaders"), ";") {
		if name != "" && name != "host" && q.http.Header.Get(name) == "" {
			return errSignature
		}
	}
	return nil
}

func (o *objectStore) authorize(q *request) error {
	bucket, ok := o.buckets[q.Bucket]
	if !ok {
		return errNoSuchBucket
	}
	misdirected := !q.Anonymous && q.Region != bucket.Region && q.Action != "GetBucketLocation"
	if misdirected || q.Key == "" {
		q.reply.Header().Set(bucketRegionHeader, bucket.Region)
	}
	lists := q.Action == "HeadBucket" || strings.HasPrefix(q.Action, "List")
	switch {
	case misdirected:
		return refusal(301, "PermanentRedirect", "The bucket you are attempting to access must be addressed using the specified endpoint.")
	case bucket.denies(q.Anonymous), lists && bucket.DenyList, q.IsWrite() && bucket.DenyWrite:
		return errAccessDenied
	}
	return nil
}

func (o *objectStore) serveCreateBucket(q *request) error {
	if _, ok := o.buckets[q.Bucket]; ok {
		return refusal(409, "BucketAlreadyOwnedByYou", "Your previous request to create the named bucket succeeded and you already own it.")
	}
	var in struct{ LocationConstraint string }
	if len(q.body) > 0 && xml.Unmarshal(q.body, &in) != nil {
		return refusal(400, "MalformedXML", "The XML you provided was not well-formed")
	}
	o.configure(q.Bucket, Bucket{Region: cmp.Or(in.LocationConstraint, q.Region)})
	return nil
}

func isStoredHeader(name string) bool {
	return name == "Content-Type" || name == "Content-Encoding" || name == checksumHeader || strings.HasPrefix(name, "X-Amz-Meta-")
}

func (o *objectStore) serveGet(q *request) error {
	found, err := o.read(location{q.Bucket, q.Key, q.VersionID}, q.Anonymous)
	if err != nil {
		return err
	}
	if want := q.http.Header.Get("If-Match"); want != "" && want != "*" && !sameETag(want, found.ETag) {
		return errPrecondition
	}
	header := q.reply.Header()
	header.Set("Content-Type", "binary/octet-stream")
	for name, text := range found.header {
		if text != "" {
			header.Set(name, text)
		}
	}
	if q.http.Header.Get("X-Amz-Checksum-Mode") != "ENABLED" || q.http.Header.Get("Range") != "" {
		header.Del(checksumHeader)
	}
	found.describe(header)
	if sameETag(q.http.Header.Get("If-None-Match"), found.ETag) {
		q.reply.WriteHeader(http.StatusNotModified)
		return nil
	}
	plain := &http.Request{Method: q.http.Method, Header: http.Header{"Range": q.http.Header["Range"]}}
	http.ServeContent(q.reply, plain, "", time.Time{}, bytes.NewReader(found.Body))
	return nil
}

func (o Object) describe(header http.Header) {
	header.Set("ETag", o.ETag)
	if o.VersionID != "" {
		header.Set("X-Amz-Version-Id", o.VersionID)
	}
}

// sameETag is lenient about quotes, as S3 is.
func sameETag(a, b string) bool { return strings.Trim(a, `"`) == strings.Trim(b, `"`) }

func (o *objectStore) servePut(q *request) error {
	if strings.Contains(q.http.Header.Get("Content-Encoding"), "aws-chunked") {
		return errNotImplemented
	}
	sum := sha256.Sum256(q.body)
	claimed := q.http.Header.Get(checksumHeader)
	if claimed != "" && claimed != base64.StdEncoding.EncodeToString(sum[:]) {
		return refusal(400, "BadDigest", "The SHA256 you specified did not match the calculated checksum.")
	}
	if err := o.checkConditions(q); err != nil {
		return err
	}
	o.put(q.Bucket, q.Key, q.body, q.http.Header).describe(q.reply.Header())
	if claimed != "" {
		q.reply.Header().Set(checksumHeader, claimed)
	}
	return nil
}

func (o *objectStore) serveCopy(q *request) error {
	from, err := url.Parse("s3://" + strings.TrimPrefix(q.http.Header.Get("X-Amz-Copy-Source"), "/"))
	if err != nil {
		return refusal(400, "InvalidArgument", "Invalid copy source")
	}
	source, err := o.read(location{from.Host, strings.TrimPrefix(from.Path, "/"), from.Query().Get("versionId")}, q.Anonymous)
	if err != nil {
		return err
	}
	if want := q.http.Header.Get("X-Amz-Copy-Source-If-Match"); want != "" && !sameETag(want, source.ETag) {
		return errPrecondition
	}
	if err := o.checkConditions(q); err != nil {
		return err
	}
	written := o.put(q.Bucket, q.Key, source.Body, q.http.Header)
	written.describe(q.reply.Header())
	_, err = q.reply.WriteString("<CopyObjectResult><ETag>" + written.ETag + "</ETag></CopyObjectResult>")
	return err
}

// checkConditions is atomic with the write, as both run under the server's lock.
func (o *objectStore) checkConditions(q *request) error {
	match, noneMatch := q.http.Header.Get("If-Match"), q.http.Header.Get("If-None-Match")
	if match == "" && noneMatch == "" {
		return nil
	}
	current, missing := o.get(location{bucket: q.Bucket, key: q.Key})
	switch {
	case match != "" && noneMatch != "", noneMatch != "" && noneMatch != "*", match == "*" && q.Action != "DeleteObject":
		return errNotImplemented
	case noneMatch != "" && missing == nil:
		return errPrecondition
	case noneMatch != "":
		return nil
	case missing == nil && match != "*" && !sameETag(match, current.ETag):
		return errPrecondition
	}
	return missing
}
