package trigger

import "errors"

// original is what an object is to be a copy of.
type original struct {
	source Source
	copied Content
}

// ExpectCopy says that the S3 object at loc is, or will be, a copy of that content of src.
// For as long as it cannot be found, Read, Bytes and Copy answer for it from src.
func (r *Reader) ExpectCopy(loc Location, src Source, content Content) {
	if objectAt(src.Location) == objectAt(loc) {
		return // it is its own original
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// The first stays, since a later one may be read through this very copy.
	if _, known := r.originals[objectAt(loc)]; !known {
		r.originals[objectAt(loc)] = original{src, Content{SHA256: content.SHA256, Size: content.Size, Region: loc.Region}}
	}
}

// standIn returns the original of a copy, if err says that the copy is not there. S3 may deny a missing key.
func (r *Reader) standIn(src Source, err error) (o original, ok bool) {
	if !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrDenied) {
		return o, false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	o, ok = r.originals[objectAt(src.Location)]
	return o, ok
}

func objectAt(loc Location) Location {
	loc.Region = ""
	return loc
}
