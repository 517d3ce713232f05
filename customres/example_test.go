package customres_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/restack/restack/customres"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// greeter stands in for Lambda, and for the provider in it.
func greeter(w http.ResponseWriter, r *http.Request) {
	var event struct {
		RequestType        string
		ResourceProperties struct{ Name string }
	}
	if err := json.NewDecoder(r.Body).Decode(&event); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	fmt.Println("the provider got", event.RequestType)
	_, _ = fmt.Fprintf(w, `{"Status": "SUCCESS", "PhysicalResourceId": "greeting", "Data": {"Text": %q}}`, "Hello, "+event.ResourceProperties.Name)
}

// A provider is called once in two passes, and its Data is kept.
func Example() {
	ctx := context.Background()
	server := httptest.NewServer(http.HandlerFunc(greeter))
	defer server.Close()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	state, err := store.Open(ctx, store.Options{Path: filepath.Join(dir, "state.db")})
	if err != nil {
		log.Fatal(err)
	}

	key := store.Key{Kind: customres.KindName, Account: "123456789012", Region: "us-east-1", Name: "greeting"}
	kind := customres.Kind{AWS: func(context.Context, customres.Identity, string) (aws.Config, error) {
		return aws.Config{
			Region:       key.Region,
			BaseEndpoint: &server.URL,
			Credentials:  credentials.NewStaticCredentialsProvider("example", "example", ""),
		}, nil
	}}
	spec := customres.Spec{
		Mode:         customres.Invoke,
		ServiceToken: reconcile.Text{Value: "arn:aws:lambda:us-east-1:123456789012:function:greeter"},
		ResourceType: "Greeting",
		Properties:   map[string]customres.Property{"Name": {Scalar: json.RawMessage(`"Ada"`)}},
	}
	if err := spec.Check(); err != nil {
		log.Fatal(err)
	}
	pass := reconcile.Pass{
		Kinds: map[string]reconcile.Kind{customres.KindName: kind},
		Nodes: []reconcile.Node{{
			Address: "custom_resource.greeting",
			Name:    key.Name,
			Locate:  func(context.Context) (store.Key, error) { return key, nil },
			Resolve: func(context.Context, reconcile.Upstream) (reconcile.Spec, error) { return kind.Bind(spec), nil },
		}},
	}
	for range 2 {
		results, err := reconcile.New(state, 0).Apply(ctx, pass)
		if err != nil {
			log.Fatal(err)
		}
		r := results[0]
		fmt.Println(r.Action, r.Status, r.Values.Outputs["Text"].Text())
	}
	// Output:
	// the provider got Create
	// create converged Hello, Ada
	// none converged Hello, Ada
}
