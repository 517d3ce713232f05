package trigger_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/restack/restack/trigger"
)

// The content behind a URL changes between hashing it and fetching it.
func Example() {
	ctx := context.Background()
	var release atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, "release ", release.Load())
	}))
	defer server.Close()

	location, err := trigger.Parse(server.URL+"/app.yaml", "")
	if err != nil {
		log.Fatal(err)
	}
	source, reader := trigger.Source{Location: location}, trigger.NewReader(trigger.Options{})
	before, err := reader.Read(ctx, source)
	if err != nil {
		log.Fatal(err)
	}

	release.Add(1)
	_, err = reader.Bytes(ctx, source, before)
	fmt.Println("moved:", errors.Is(err, trigger.ErrMoved))

	now, err := reader.Read(ctx, source)
	if err != nil {
		log.Fatal(err)
	}
	data, err := reader.Bytes(ctx, source, now)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("same hash:", now.SHA256 == before.SHA256)
	fmt.Println(string(data))
	// Output:
	// moved: true
	// same hash: false
	// release 1
}
