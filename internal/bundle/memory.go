package bundle

import (
	"fmt"
	"maps"
	"slices"

	"github.com/restack/restack/internal/hashing"
	"github.com/restack/restack/store"
)

// Memory is what a record keeps of the bundle that was last deployed. Its keys are hashes, since a location may hold a secret.
type Memory struct {
	// Readable lists the locations that were read. Losing one of them is an error.
	Readable []string `json:"readable,omitempty"`
	// Versions holds the version id that pins each content, so that the same bytes never change a template.
	Versions map[string]string `json:"versions,omitempty"`
	// Loose holds the hash of each content that went unpinned.
	Loose map[string]string `json:"loose,omitempty"`
	// Copied is a hash of the bucket that has copies of the code which stays in place.
	Copied string `json:"copied,omitempty"`
	// Bucket is the artifact bucket, for a rollback with no config.
	Bucket string `json:"bucket,omitempty"`
}

func keyOf(parts ...string) string {
	return hashing.Bytes(fmt.Appendf(nil, "%q", parts))[:32]
}

// Remember returns the memory of the bundle if it is deployed as planned.
func (b *Bundle) Remember() Memory {
	m := Memory{Readable: slices.Compact(slices.Sorted(slices.Values(b.readable))), Versions: map[string]string{}, Loose: map[string]string{}}
	m.Bucket = b.spec.ArtifactBucket
	for it := range b.root.all() {
		switch it.way {
		case loose:
			m.Loose[it.looseKey()] = it.content.SHA256
		case byVersion:
			m.Versions[it.versionKey()] = it.content.Version
		default:
		}
	}
	return m
}

func (it *item) versionKey() string { return keyOf(it.place(), it.content.SHA256) }

// recall reports whether the template was deployed, and if so whether with other bytes. Its time alone may be that of a second upload.
func (m Memory) recall(it *item) (known, changed bool) {
	known = slices.Contains(m.Readable, keyOf(it.place()))
	return known, known && m.Loose[it.looseKey()] != it.content.SHA256 && m.Versions[it.versionKey()] == ""
}

// Include adds what an operation that failed may have left deployed.
func (m *Memory) Include(sent Memory) {
	loose := map[string]string{}
	maps.Copy(loose, m.Loose)
	maps.Copy(loose, sent.Loose)
	m.Loose = loose
}

// Distrust takes in a failure, which may be nil. Where its revision had new code for a place that
// the stack still names, CloudFormation's rollback has read that place again, and may have deployed anything.
func (m *Memory) Distrust(failed *store.Failure) {
	if failed == nil {
		return
	}
	for _, c := range failed.Revision.Contents {
		key := keyOf(c.Name, c.Location)
		if sum, known := m.Loose[key]; known && c.Pinned && c.Tracked && !isText(c.Kind) && sum != c.SHA256 {
			m.Loose[key] = "unknown"
		}
	}
}
