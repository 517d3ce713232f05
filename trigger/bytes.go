package trigger

import (
	"bytes"
	"context"
	"io"
)

type downloadKey struct {
	location, sha256 string
	asker
}

// download is one transfer, shared by all who want its bytes at that time.
type download struct {
	done      chan struct{}
	data      []byte
	err       error
	abandoned bool
}

// Bytes returns exactly the bytes whose hash is want.SHA256, which it downloads
// unless they were kept. If the location now holds others, it returns ErrMoved,
// and the next Read describes them. The caller owns the result.
func (r *Reader) Bytes(ctx context.Context, src Source, want Content) ([]byte, error) {
	data, ok := r.keptBytes(want)
	err := checkSize(src, int64(len(data)))
	if !ok {
		data, err = r.sharedDownload(ctx, src, want)
	}
	if o, ok := r.standIn(src, err); ok {
		return r.Bytes(ctx, o.source, want)
	}
	if err != nil {
		return nil, readError(src.Location, err)
	}
	return bytes.Clone(data), nil
}

// Copy is like Bytes, but streams to w. The hash is known only at the end, so
// after any error the caller must discard what was written.
func (r *Reader) Copy(ctx context.Context, w io.Writer, src Source, want Content) error {
	data, ok := r.keptBytes(want)
	err := checkSize(src, int64(len(data)))
	if !ok {
		_, err = r.fetchExactly(ctx, request{Source: src, stream: w}, want)
	} else if err == nil {
		_, err = bytes.NewReader(data).WriteTo(w)
	}
	if o, ok := r.standIn(src, err); ok {
		return r.Copy(ctx, w, o.source, want)
	}
	if err != nil {
		return readError(src.Location, err)
	}
	return nil
}

func (r *Reader) sharedDownload(ctx context.Context, src Source, want Content) ([]byte, error) {
	key := downloadKey{src.Origin(), want.SHA256, src.asker()}
	for ctx.Err() == nil {
		d, first := r.joinDownload(key)
		if first {
			r.runDownload(ctx, key, d, src, want)
		}
		select {
		case <-d.done:
			if !d.abandoned {
				return d.data, d.err
			}
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

func (r *Reader) joinDownload(key downloadKey) (d *download, first bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if d := r.downloads[key]; d != nil {
		return d, false
	}
	d = &download{done: make(chan struct{})}
	r.downloads[key] = d
	return d, true
}

func (r *Reader) runDownload(ctx context.Context, key downloadKey, d *download, src Source, want Content) {
	var kept bool
	if d.data, kept = r.keptBytes(want); !kept { // a download may have just ended
		d.data, d.err = r.fetchExactly(ctx, request{Source: src, buffer: true}, want)
		d.abandoned = d.err != nil && ctx.Err() != nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.downloads, key)
	close(d.done)
}

func (r *Reader) fetchExactly(ctx context.Context, req request, want Content) ([]byte, error) {
	began := r.tick()
	got, err := r.fetch(ctx, req)
	if err != nil {
		return nil, err
	}
	if got.content.SHA256 != want.SHA256 {
		s, _ := r.sighting(req.Source)
		r.record(s, req.asker(), outcome{began: began, content: got.content})
		return nil, moved(want, got.content)
	}
	return got.data, nil
}

func (r *Reader) keptBytes(want Content) ([]byte, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	data, ok := r.kept[want.SHA256]
	return data, ok
}

func (r *Reader) keep(sha256 string, data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kept[sha256] = data
}
