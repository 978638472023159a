package standin

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"

	"loopx/internal/testenv/e2e"
)

// description is GitHub's OpenAPI description. A nil one checks nothing.
type description struct {
	router routers.Router
	// held maps each exchange that was checked to its completed reply.
	held sync.Map
}

var loaded struct {
	sync.Mutex
	*description
}

func describe(t *testing.T) *description {
	loaded.Lock()
	defer loaded.Unlock()
	if loaded.description != nil {
		return loaded.description
	}
	var path string
	if t.Run("openapi", func(t *testing.T) { path = e2e.Shared(t, "github", "openapi.json") }); path == "" {
		return nil
	}
	doc, err := openapi3.NewLoader().LoadFromFile(path)
	if err != nil {
		t.Fatal(err)
	}
	router, err := gorillamux.NewRouter(doc)
	if err != nil {
		t.Fatal(err)
	}
	loaded.description = &description{router: router}
	return loaded.description
}

// hold gives a reply's body with every field that GitHub would send, and fails the
// test if the request or the reply departs from the description.
func (d *description) hold(t *testing.T, r *http.Request, path string, sent []byte, reply Reply) []byte {
	body, _ := json.Marshal(reply.Body) // it is made of maps, lists and scalars
	if reply.Body == nil {
		return nil
	}
	// GraphQL is in no OpenAPI description, and this cut of it lacks a collaborator's role.
	if d == nil || path == "/api/graphql" || strings.HasSuffix(path, "/permission") {
		return body
	}
	target := path + "?" + r.URL.RawQuery
	exchange := sha256.Sum256(bytes.Join([][]byte{[]byte(r.Method + target), sent, body}, nil))
	if known, ok := d.held.Load(exchange); ok {
		return known.([]byte)
	}
	req := httptest.NewRequest(r.Method, target, bytes.NewReader(sent))
	req.Header = r.Header.Clone()
	route, params, err := d.router.FindRoute(req)
	if err != nil {
		t.Errorf("%s %s: %v", r.Method, target, err)
		return body
	}
	if declared := route.Operation.Responses.Status(reply.Status); declared != nil && declared.Value.Content.Get("application/json") != nil {
		var value any
		_ = json.Unmarshal(body, &value) // it was just written
		body, _ = json.Marshal(complete(value, declared.Value.Content.Get("application/json").Schema.Value))
	}
	asked := &openapi3filter.RequestValidationInput{Request: req, PathParams: params, Route: route}
	err = cmp.Or(openapi3filter.ValidateRequest(t.Context(), asked), openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: asked, Status: reply.Status, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(body)),
	}))
	if err != nil {
		t.Errorf("%s %s: %.600s", r.Method, target, err)
	}
	d.held.Store(exchange, body)
	return body
}

// complete adds the required fields that a value lacks, with the plainest values.
func complete(value any, schema *openapi3.Schema) any {
	for _, part := range schema.AllOf {
		value = complete(value, part.Value)
	}
	if choices := slices.Concat(schema.AnyOf, schema.OneOf); len(choices) > 0 && value != nil && schema.VisitJSON(value) != nil {
		value = completeOne(value, choices)
	}
	switch value := value.(type) {
	case []any:
		for i := range value {
			if schema.Items != nil {
				value[i] = complete(value[i], schema.Items.Value)
			}
		}
	case object:
		for _, name := range schema.Required {
			if _, has := value[name]; !has && schema.Properties[name] != nil {
				value[name] = plainest(schema.Properties[name].Value)
			}
		}
		for name, field := range value {
			if schema.Properties[name] != nil {
				value[name] = complete(field, schema.Properties[name].Value)
			}
		}
	}
	return value
}

// completeOne completes a value by the schema that has most of its fields, of those that then accept it.
func completeOne(value any, choices openapi3.SchemaRefs) any {
	fields, _ := value.(object)
	known := func(choice *openapi3.SchemaRef) (n int) {
		for name := range fields {
			if choice.Value.Properties[name] != nil {
				n++
			}
		}
		return n
	}
	slices.SortStableFunc(choices, func(a, b *openapi3.SchemaRef) int { return known(b) - known(a) })
	data, _ := json.Marshal(value) // it was read from JSON
	for _, choice := range choices {
		var trial any
		_ = json.Unmarshal(data, &trial) // it was just written
		if trial = complete(trial, choice.Value); choice.Value.VisitJSON(trial) == nil {
			return trial
		}
	}
	return value
}

func plainest(schema *openapi3.Schema) any {
	switch {
	case schema.Nullable:
		return nil
	case len(schema.Enum) > 0:
		return schema.Enum[0]
	case schema.Format == "date-time":
		return "2026-01-01T00:00:00Z"
	case schema.Type.Is("string"):
		return ""
	case schema.Type.Is("integer"), schema.Type.Is("number"):
		return 0
	case schema.Type.Is("boolean"):
		return false
	case schema.Type.Is("array"):
		return []any{}
	}
	return object{}
}
