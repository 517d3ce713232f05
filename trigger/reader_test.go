package trigger_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/restack/restack/trigger"
)

type cache struct {
	values sync.Map
	sets   atomic.Int32
}

func (c *cache) Get(key string) ([]byte, bool) {
	value, _ := c.values.Load(key)
	data, ok := value.([]byte)
	return data, ok
}

func (c *cache) Set(key string, value []byte) {
	c.sets.Add(1)
	c.values.Store(key, value)
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// served answers without a socket, so that it works under synctest.
func served(h http.HandlerFunc) trigger.Options {
	return trigger.Options{Cache: &cache{}, HTTPClient: &http.Client{Transport: transport(func(r *http.Request) (*http.Response, error) {
		w := httptest.NewRecorder()
		h(w, r)
		if err := r.Context().Err(); err != nil {
			return nil, err
		}
		return w.Result(), nil
	})}}
}

func say(w io.Writer, text string) { _, _ = io.WriteString(w, text) }

func expect(t *testing.T, r *trigger.Reader, src trigger.Source, want string) trigger.Content {
	t.Helper()
	got, err := r.Read(t.Context(), src)
	if err != nil || got.SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(want))) || got.Size != int64(len(want)) {
		t.Errorf("got %+v, %v; want the hash of %q", got, err, want)
	}
	return got
}

func expectError(t *testing.T, r *trigger.Reader, src trigger.Source, want error) {
	t.Helper()
	if _, err := r.Read(t.Context(), src); !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func TestOneProbeForAllAndFreshOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		r := trigger.NewReader(served(func(w http.ResponseWriter, _ *http.Request) {
			say(w, fmt.Sprint(calls.Add(1)))
			time.Sleep(time.Second)
		}))
		src := trigger.Source{Location: parse(t, "https://example.test/k")}
		fresh := src
		fresh.Fresh = true
		var wg sync.WaitGroup
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		wg.Go(func() { _, _ = r.Read(impatient, src) })
		synctest.Wait()
		for i := range 2000 {
			wg.Go(func() { expect(t, r, trigger.Source{Location: src.Location, Identity: fmt.Sprint(i % 7)}, "2") })
		}
		wg.Wait()

		wg.Go(func() { _, _ = r.Read(t.Context(), fresh) })
		synctest.Wait()
		for range 50 { // too late for the third probe
			wg.Go(func() { expect(t, r, fresh, "4") })
		}
		wg.Wait()
		expect(t, r, src, "4")
	})
}

func TestFilesBytesAndCopy(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.yaml")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	src := trigger.Source{Location: parse(t, path)}
	expectError(t, trigger.NewReader(trigger.Options{}), src, trigger.ErrNotFound)

	write("one")
	r, keeper := trigger.NewReader(trigger.Options{}), trigger.NewReader(trigger.Options{})
	expectError(t, r, trigger.Source{Location: src.Location, MaxSize: 2}, trigger.ErrTooLarge)
	one := expect(t, r, src, "one")
	expect(t, keeper, trigger.Source{Location: src.Location, Keep: true}, "one")

	write("two")
	if data, err := keeper.Bytes(t.Context(), src, one); string(data) != "one" {
		t.Errorf("kept bytes: %q, %v", data, err)
	}
	if _, err := r.Bytes(t.Context(), src, one); !errors.Is(err, trigger.ErrMoved) {
		t.Errorf("Bytes: %v", err)
	}
	if err := r.Copy(t.Context(), io.Discard, src, one); !errors.Is(err, trigger.ErrMoved) {
		t.Errorf("Copy: %v", err)
	}
	var copied bytes.Buffer
	if err := r.Copy(t.Context(), &copied, src, expect(t, r, src, "two")); err != nil || copied.String() != "two" {
		t.Errorf("copied %q, %v", &copied, err)
	}
	if _, err := r.Read(t.Context(), trigger.Source{Location: parse(t, filepath.Dir(path))}); err == nil {
		t.Error("read a directory")
	}
}
