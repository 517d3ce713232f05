package trigger

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/restack/restack/internal/hashing"
)

// hint ties an ETag to the hash of the bytes that came with it.
type hint struct {
	Content   Content   `json:"content"`
	Anonymous bool      `json:"anonymous,omitempty"` // S3: it was read unsigned
	Target    string    `json:"target,omitempty"`    // HTTP: a hash of the URL that the ETag belongs to
	Fetched   time.Time `json:"fetched,omitzero"`    // HTTP: when the bytes were last downloaded
}

// usable reports whether an equal ETag would prove equal bytes.
func (h hint) usable() bool {
	etag := h.Content.ETag
	return len(h.Content.SHA256) == 2*sha256.Size && strings.Trim(etag, `"*`) != "" &&
		!strings.HasPrefix(strings.ToUpper(etag), "W/")
}

// Origin is equal for sources that read the same thing. URLs and headers may hold
// secrets, so they are hashed.
func (s Source) Origin() string {
	loc := s.Location
	switch loc.Scheme {
	case File:
		if s.Archive {
			return "archive:" + hashing.Fields(append([]string{loc.Path, strconv.FormatBool(s.Zip), s.IgnoreFrom}, s.Exclude...)...)
		}
		return "file:" + hashing.Fields(loc.Path, strconv.FormatBool(s.Zip))
	case SSM, SecretsManager:
		return string(loc.Scheme) + ":" + hashing.Fields(loc.Key, loc.Region, s.Identity)
	case S3:
		if s.Archive && loc.isPrefix() {
			return "prefix:" + hashing.Fields(loc.Bucket, loc.Key)
		}
		return "s3:" + hashing.Fields(loc.Bucket, loc.Key, loc.Version)
	case HTTP:
		fields := []string{loc.URL}
		for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
			fields = append(fields, strings.ToLower(name), s.Headers[name])
		}
		return "http:" + hashing.Fields(fields...)
	}
	return string(loc.Scheme) + ":" + loc.Path
}

// loadHint returns the zero hint if there is none, or only a damaged one.
func (r *Reader) loadHint(src Source) hint {
	if src.Location.Scheme == File {
		return hint{}
	}
	key := src.Origin()
	r.mu.Lock()
	h, ok := r.hints[key]
	r.mu.Unlock()
	if ok || r.opts.Cache == nil {
		return h
	}
	if data, ok := r.opts.Cache.Get(key); !ok || json.Unmarshal(data, &h) != nil {
		return hint{}
	}
	return h
}

// saveHint writes to the cache only if that makes a difference, as a write may be costly.
func (r *Reader) saveHint(src Source, old, h hint) {
	if !h.usable() {
		if !old.usable() {
			return
		}
		h = hint{} // the old one must not outlive what disproved it
	}
	key := src.Origin()
	r.mu.Lock()
	r.hints[key] = h
	r.mu.Unlock()
	before, _ := json.Marshal(old) // on failure, the new hint is simply written
	if data, err := json.Marshal(h); err == nil && r.opts.Cache != nil && !bytes.Equal(before, data) {
		r.opts.Cache.Set(key, data)
	}
}
