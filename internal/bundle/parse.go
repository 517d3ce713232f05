package bundle

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/trigger"
)

// cacheVersion must change whenever a template would be summarised or scanned differently.
const cacheVersion = "3"

// cached spares a pass in which nothing has moved from downloading or parsing anything.
func cached[T template.Summary | template.Scan](cache trigger.Cache, key string, compute func() (T, error)) (value T, err error) {
	if cache == nil {
		return compute()
	}
	if data, ok := cache.Get(key); ok && json.Unmarshal(data, &value) == nil {
		return value, nil
	}
	if value, err = compute(); err == nil {
		data, _ := json.Marshal(value) // plain fields always encode
		cache.Set(key, data)
	}
	return value, err
}

// identity tells apart all that parses differently. A fragment means nothing without its place.
func (it *item) identity() string {
	if it.ref.Kind == template.KindInclude {
		return keyOf(it.content.SHA256, it.ref.ID, it.parent.identity(), contextKey(it.parent.context))
	}
	return it.content.SHA256
}

func contextKey(c template.Context) string {
	data, _ := json.Marshal(c) // plain fields always encode
	return keyOf(string(data))
}

func (b *Bundle) summarise(ctx context.Context, it *item) (err error) {
	it.summary, err = cached(b.loader.Cache, "summary/"+cacheVersion+"/"+it.identity(), func() (template.Summary, error) {
		t, err := b.parse(ctx, it)
		if err != nil {
			return template.Summary{}, err
		}
		return t.Summary(), nil
	})
	return err
}

func (b *Bundle) scan(ctx context.Context, it *item) (err error) {
	if it.summary.Plain && it.ref.Kind != template.KindInclude {
		return nil
	}
	key := "scan/" + cacheVersion + "/" + keyOf(it.identity(), contextKey(it.context))
	it.scan, err = cached(b.loader.Cache, key, func() (template.Scan, error) {
		t, err := b.parse(ctx, it)
		if err != nil {
			return template.Scan{}, err
		}
		scan, err := t.Scan(it.context)
		return scan, it.wrap(err)
	})
	return err
}

func (b *Bundle) parse(ctx context.Context, it *item) (*template.Template, error) {
	if it.parsed != nil {
		return it.parsed, nil
	}
	body, err := b.text(ctx, it)
	if err != nil {
		return nil, err
	}
	if it.ref.Kind != template.KindInclude {
		it.parsed, err = template.Parse(body)
		return it.parsed, it.wrap(err)
	}
	host, err := b.parse(ctx, it.parent)
	if err != nil {
		return nil, err
	}
	it.parsed, err = host.Include(it.parent.context, it.ref.ID, body)
	return it.parsed, it.wrap(err)
}

func (it *item) wrap(err error) error {
	if err == nil {
		return nil
	}
	return badTemplateError{fmt.Errorf("template %s: %w", it.source.Location, err)}
}

// badTemplateError is a fault in a template's text, which reading it again will not mend.
type badTemplateError struct{ error }

func (e badTemplateError) Unwrap() error { return e.error }
