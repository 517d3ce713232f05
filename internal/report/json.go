package report

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/restack/restack/customres"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// formatVersion changes only if a field changes its meaning. New fields may appear in any release.
const formatVersion = 1

type document[T resource | history] struct {
	FormatVersion int `json:"format_version"`
	Resources     []T `json:"resources"`
}

type identity struct {
	Address string `json:"address"`
	Name    string `json:"name"`
	Account string `json:"account"`
	Region  string `json:"region"`
}

type resource struct {
	identity
	Action     store.Action               `json:"action"`
	Status     reconcile.Status           `json:"status"`
	RolledBack bool                       `json:"rolled_back"`
	Digest     *string                    `json:"digest"`
	Running    *string                    `json:"running"`
	Since      *time.Time                 `json:"since"`
	Why        *why                       `json:"why"`
	Reasons    []store.Reason             `json:"reasons"`
	Inputs     []input                    `json:"inputs"`
	DependsOn  []string                   `json:"depends_on"`
	References map[string][]string        `json:"references"`
	Outputs    map[string]json.RawMessage `json:"outputs,omitzero"`
	*custom
	Notes   []string           `json:"notes"`
	Events  []store.Entry      `json:"history"`
	Diffs   []diff             `json:"diffs,omitempty"`
	Preview []reconcile.Effect `json:"preview,omitempty"`
	Error   *string            `json:"error"`
}

type why struct {
	Reason string     `json:"reason"`
	On     *string    `json:"on"`
	Until  *time.Time `json:"until"`
	Text   string     `json:"text"`
}

func timeOrNull(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC())
}

// custom stands in place of outputs for a custom resource.
type custom struct {
	ID   json.RawMessage            `json:"id"`
	Data map[string]json.RawMessage `json:"data"`
	Old  json.RawMessage            `json:"old_resource_properties"`
}

func customOf(v store.Values, show bool) *custom {
	fields := rawValues(v.Fields, show)
	return &custom{fields["id"], rawValues(v.Outputs, show), fields["old_resource_properties"]}
}

// OfferedJSON returns all that a resource offers, as one object.
func OfferedJSON(key store.Key, v store.Values, show bool) (json.RawMessage, error) {
	if key.Kind == customres.KindName {
		return json.Marshal(customOf(v, show))
	}
	return json.Marshal(rawValues(v.Outputs, show))
}

type diff struct {
	Input string `json:"input"`
	Diff  string `json:"diff"`
}

type input struct {
	Kind     string  `json:"kind"`
	Location *string `json:"location"`
	ETag     *string `json:"etag"`
	SHA256   *string `json:"sha256"`
	Tracked  bool    `json:"tracked"`
	Pinned   bool    `json:"pinned"`
	Reason   *string `json:"reason"`
	Name     string  `json:"name"`
	Depth    int     `json:"depth"`
}

type history struct {
	identity
	History []store.Entry `json:"history"`
}

func orNull(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

// orEmpty spares scripts a check for null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

func identify(address string, key store.Key) identity {
	return identity{address, key.Name, key.Account, key.Region}
}

// JSON prints v as one indented document.
func JSON[T any](s *Stream, v T) error {
	enc := json.NewEncoder(s)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(v)
}

// ResultsJSON prints the shape that plan, apply, deploy and status share.
func ResultsJSON(s *Stream, results []reconcile.Result) error {
	doc := document[resource]{formatVersion, make([]resource, 0, len(results))}
	for _, r := range results {
		doc.Resources = append(doc.Resources, resourceOf(r))
	}
	return JSON(s, doc)
}

func resourceOf(r reconcile.Result) resource {
	out := resource{
		identity: identify(r.Address, r.Key), Action: r.Action, Status: r.Status, RolledBack: r.RolledBack, Digest: orNull(r.Digest),
		Reasons: orEmpty(r.Reasons), Inputs: []input{}, DependsOn: orEmpty(r.DependsOn), References: r.References,
		Outputs: rawValues(r.Values.Outputs, false), Notes: orEmpty(r.Notes), Events: orEmpty(r.History),
	}
	if out.Running, out.Since = orNull(r.Running), timeOrNull(r.Since); r.Why != nil {
		out.Why = &why{r.Why.Reason, orNull(r.Why.On), timeOrNull(r.Why.Until), r.Why.Text}
	}
	if strings.HasPrefix(r.Address, customres.KindName+".") {
		out.Outputs, out.custom = nil, customOf(r.Values, false)
	}
	if out.References == nil {
		out.References = map[string][]string{}
	}
	for _, c := range r.Contents {
		out.Inputs = append(out.Inputs, input{c.Kind, orNull(c.Location), orNull(c.ETag), orNull(c.SHA256), c.Tracked, c.Pinned, orNull(c.Reason), c.Name, c.Depth})
	}
	for _, d := range r.Diffs {
		out.Diffs = append(out.Diffs, diff{d.Name, unified(d)})
	}
	for _, e := range r.Effects {
		e.Rules = orEmpty(e.Rules)
		out.Preview = append(out.Preview, e)
	}
	if r.Err != nil {
		out.Error = orNull(r.Err.Error())
	}
	return out
}

// rawValues returns values as JSON, with the secret ones masked unless show is set.
func rawValues(values map[string]store.Value, show bool) map[string]json.RawMessage {
	raw := make(map[string]json.RawMessage, len(values))
	for key, v := range values {
		raw[key] = Masked(v, show).JSON
	}
	return raw
}

// HistoryJSON prints the records' histories, newest first.
func HistoryJSON(s *Stream, records []*store.Record) error {
	doc := document[history]{formatVersion, []history{}}
	for _, rec := range records {
		entries := orEmpty(rec.History)
		slices.Reverse(entries)
		doc.Resources = append(doc.Resources, history{identify(rec.Address, rec.Key), entries})
	}
	return JSON(s, doc)
}
