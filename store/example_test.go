package store_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/restack/restack/store"
)

// A record is read and written under its lock, and read again without it.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	state, err := store.Open(ctx, store.Options{Path: filepath.Join(dir, "state.db")})
	if err != nil {
		log.Fatal(err)
	}
	key := store.Key{Kind: "stack", Account: "123456789012", Region: "us-east-1", Name: "app"}
	lock, err := state.Lock(ctx, key)
	if err != nil {
		log.Fatal(err)
	}
	defer lock.Release()

	rec, err := state.Get(ctx, key)
	if err != nil {
		log.Fatal(err)
	}
	rec.Values.Outputs = map[string]store.Value{"Queue": store.StringValue("orders", false)}
	if err := lock.Put(ctx, rec); err != nil {
		log.Fatal(err)
	}

	snapshot, err := state.Snapshot(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(key, snapshot.Records[key].Values.Outputs["Queue"].Text())
	// Output: stack/123456789012/us-east-1/app orders
}
