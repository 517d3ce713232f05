// Package trigger finds out what is at a location now: a file or directory, an
// HTTP URL, an S3 object or prefix, an SSM parameter or a secret. [Parse] a location,
// then ask a [Reader].
//
// The SHA-256 of the bytes decides whether content has changed. ETags only
// save downloads, and a source that cannot be read is always an error.
//
// What this package exports stays compatible. The keys and values given to a
// [Cache] and the text of errors may change.
package trigger
