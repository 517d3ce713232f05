package trigger

import (
	"archive/zip"
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
)

// Every field of a header is spelled out, since the zip's hash enters digests
// and the library's defaults may change.
const (
	zipVersion  = 20
	zipUnix     = 3 << 8
	zipUTF8     = 1 << 11
	zipDate     = 1<<5 | 1 // 1980-01-01
	unixRegular = 0o100000
	// zipOverhead is the size of a member's two headers, without its name.
	zipOverhead = 30 + 46
)

// member is one file of a zip.
type member struct {
	name, path string
	size       int64
	mode       uint32
}

func newMember(name, path string, info fs.FileInfo) member {
	m := member{name: name, path: path, size: info.Size(), mode: 0o644}
	if info.Mode()&0o100 != 0 { // the other execute bits follow the umask
		m.mode = 0o755
	}
	return m
}

// isZip trusts the extension too, so that a damaged zip is not hidden in a sound one.
func isZip(f *os.File) bool {
	if ext := strings.ToLower(filepath.Ext(f.Name())); ext == ".zip" || ext == ".jar" {
		return true
	}
	magic := make([]byte, 4)
	_, err := f.ReadAt(magic, 0)
	return err == nil && bytes.Equal(magic, []byte("PK\x03\x04"))
}

// zipError is a failure to make a zip, which needs no further advice.
type zipError struct{ error }

// openZip streams the zip as it is made. Closing the body ends the work.
func openZip(members []member) (response, error) {
	var size int64
	for _, m := range members {
		size += m.size + zipOverhead + 2*int64(len(m.name))
	}
	if size >= math.MaxUint32 { // beyond it, the library would choose the headers
		return response{}, fmt.Errorf("%w: its zip would exceed 4 GB\nName what is not needed in %s", ErrTooLarge, ignoreFile)
	}
	body, w := io.Pipe()
	go func() {
		err := writeZip(w, members)
		if err != nil {
			err = zipError{err}
		}
		w.CloseWithError(err)
	}()
	return response{body: body, length: -1}, nil
}

func writeZip(w io.Writer, members []member) error {
	archive, buffer := zip.NewWriter(w), make([]byte, 32<<10)
	for _, m := range members {
		if err := m.write(archive, buffer); err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
	}
	return archive.Close()
}

var errRewritten = fmt.Errorf("%w while it was being read\nRun again when it has been written", ErrMoved)

// write reads the file twice, because the checksum precedes the bytes.
func (m member) write(archive *zip.Writer, buffer []byte) error {
	f, err := os.Open(m.path)
	if os.IsNotExist(err) {
		return errRewritten
	} else if err != nil {
		return fileError(err)
	}
	defer discard(f)
	sum, err := m.copy(io.Discard, f, buffer)
	if err != nil {
		return err
	}
	w, err := archive.CreateRaw(&zip.FileHeader{
		Name: m.name, Method: zip.Store, Flags: zipUTF8, CreatorVersion: zipUnix | zipVersion, ReaderVersion: zipVersion,
		CRC32: sum, CompressedSize64: uint64(m.size), UncompressedSize64: uint64(m.size),
		ExternalAttrs: (unixRegular | m.mode) << 16,
		ModifiedDate:  zipDate, //nolint:staticcheck // CreateRaw does not read Modified
	})
	if err != nil {
		return err
	}
	again, err := m.copy(w, f, buffer)
	if err == nil && again != sum {
		return errRewritten
	}
	return err
}

// copy returns the CRC of what it copied.
func (m member) copy(w io.Writer, f *os.File, buffer []byte) (uint32, error) {
	sum := crc32.NewIEEE()
	n, err := io.CopyBuffer(io.MultiWriter(w, sum), io.NewSectionReader(f, 0, m.size+1), buffer)
	if err == nil && n != m.size {
		err = errRewritten
	}
	return sum.Sum32(), err
}
