package config

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/restack/restack/internal/bundle"
	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
	"github.com/restack/restack/trigger"
)

// A sourceNode is a source during one pass.
type sourceNode struct {
	*instance
	env Env

	// staging is held during an upload, so that dependants wait for one copy.
	staging sync.Mutex
	staged  map[trigger.Location]bool
}

func (n *sourceNode) read(ctx context.Context, up reconcile.Upstream, fresh bool) (reconcile.Reading, error) {
	d := n.decoder(up)
	spec := decodeSourceSpec(d)
	if err := d.err(); err != nil {
		return reconcile.Reading{}, err
	}
	// A bucket that nothing uses need not be known.
	if d.partial && (n.pinned || spec.url.Unknown || !d.argument("headers").value.IsWhollyKnown()) {
		return reconcile.Reading{Offer: reconcile.Offer{Unknown: true}}, nil
	}
	read := n.readContent
	if holdsValue(spec.location) {
		read = n.readValue
	}
	secrets := append(d.secretTexts(), n.argument("assume_role").secretTexts()...)
	src := n.source(spec, fresh)
	reading, err := read(ctx, spec, src)
	if err != nil {
		return reconcile.Reading{}, secret.Error(err, secrets)
	}
	if stage := reading.Stage; stage != nil {
		reading.Stage = func(ctx context.Context) error { return secret.Error(stage(ctx), secrets) }
	}
	reading.Values.Fields["url"], reading.Origin = store.StringValue(spec.url.Value, spec.url.Secret), src.Origin()
	return reading, nil
}

func (n *sourceNode) source(spec sourceSpec, fresh bool) trigger.Source {
	id, m := n.identity.Identity, n.module
	return trigger.Source{
		Location: spec.location, Headers: spec.headers, Fresh: fresh, Identity: fmt.Sprintf("%q", id),
		AWS:     func(ctx context.Context) (aws.Config, error) { return n.env.Pool.Config(ctx, id) },
		Archive: true, Exclude: m.private, IgnoreFrom: m.dir,
	}
}

// describe keeps the hash of a secret out of Contents, which are printed and stored.
func describe(l trigger.Location, content trigger.Content, isSecret bool) reconcile.Reading {
	shown := store.Content{Kind: sourceName, Location: locationText(l), ETag: content.ETag, Tracked: true}
	if !isSecret {
		shown.SHA256 = content.SHA256
	}
	return reconcile.Reading{
		Offer: reconcile.Offer{Values: store.Values{Fields: map[string]store.Value{
			"sha256": store.StringValue(content.SHA256, isSecret),
			"size":   {JSON: json.RawMessage(strconv.FormatInt(content.Size, 10)), Secret: isSecret},
		}}},
		Contents: []store.Content{shown},
	}
}

func (n *sourceNode) readValue(ctx context.Context, spec sourceSpec, src trigger.Source) (reconcile.Reading, error) {
	v, err := n.env.Reader.Value(ctx, src)
	if err != nil {
		return reconcile.Reading{}, err
	}
	content := trigger.Content{SHA256: hexDigest(v.Text), Size: int64(len(v.Text))}
	reading := describe(spec.location, content, v.Secret)
	reading.Values.Fields["value"] = store.StringValue(v.Text, v.Secret)
	reading.Values.Fields["version"] = store.StringValue(v.Version, false)
	return reading, nil
}

func (n *sourceNode) readContent(ctx context.Context, spec sourceSpec, src trigger.Source) (reconcile.Reading, error) {
	content, err := n.env.Reader.Read(ctx, src)
	if err != nil {
		return reconcile.Reading{}, err
	}
	reading := describe(spec.location, content, false)
	if !n.pinned || spec.artifactBucket == "" || isPrefix(spec.location) {
		return reading, nil
	}
	session, err := n.session(ctx, n.env)
	if err != nil {
		return reconcile.Reading{}, err
	}
	artifacts := bundle.NewArtifacts(session, spec.artifactBucket)
	pin := artifacts.Location(content.SHA256)
	// A dependant may read the copy, as its template for one, and it is staged only before a write.
	n.env.Reader.ExpectCopy(pin, src, content)
	reading.Values.Fields["bucket"] = store.StringValue(pin.Bucket, false)
	reading.Values.Fields["key"] = store.StringValue(pin.Key, false)
	reading.Contents[0].Pinned = true
	reading.Stage = func(ctx context.Context) error { return n.stage(ctx, artifacts, src, content) }
	return reading, nil
}

func (n *sourceNode) stage(ctx context.Context, artifacts bundle.Artifacts, src trigger.Source, content trigger.Content) error {
	n.staging.Lock()
	defer n.staging.Unlock()
	if n.staged[artifacts.Location(content.SHA256)] {
		return nil
	}
	pin, err := artifacts.Put(ctx, content.SHA256, func(w io.Writer) error { return n.env.Reader.Copy(ctx, w, src, content) })
	if errors.Is(err, trigger.ErrMoved) {
		err = fmt.Errorf("%w: %w", reconcile.ErrLookAgain, err)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", n.address, err)
	}
	n.staged[pin] = true
	return nil
}
