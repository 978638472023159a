package kernel

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"loopx/internal/text/yamldoc"
)

// memory is a [State] that keeps documents as YAML, so every move round-trips.
type memory struct {
	docs  map[Key][]byte
	rows  map[string]string
	order []string // the keys of rows, sorted
	// parsed holds each YAML text that was read, as parsing is most of a test's time.
	parsed map[string]reflect.Value

	loads, visits int // documents loaded and rows visited, for tests of cost
}

func newMemory() *memory {
	return &memory{docs: map[Key][]byte{}, rows: map[string]string{}, parsed: map[string]reflect.Value{}}
}

func (m *memory) Load(key Key, into Document) (bool, error) {
	data, found := m.docs[key]
	if !found {
		return false, nil
	}
	m.loads++
	doc := reflect.ValueOf(into).Elem()
	if earlier, known := m.parsed[string(data)]; known && earlier.Type() == doc.Type() {
		doc.Set(deepCopy(earlier))
		return true, nil
	}
	if err := yamldoc.Decode(data, MaxDocument, into); err != nil {
		return false, fmt.Errorf("%v: %w", key, err)
	}
	if err := into.Validate(); err != nil {
		return false, fmt.Errorf("%v: %w", key, err)
	}
	m.parsed[string(data)] = deepCopy(doc)
	return true, nil
}

// deepCopy copies all that a move can change in place.
func deepCopy(v reflect.Value) reflect.Value {
	c := reflect.New(v.Type()).Elem()
	c.Set(v)
	switch {
	case v.IsZero():
	case v.Kind() == reflect.Pointer:
		c.Set(deepCopy(v.Elem()).Addr())
	case v.Kind() == reflect.Slice:
		c.Set(reflect.MakeSlice(v.Type(), v.Len(), v.Len()))
		for i := range v.Len() {
			c.Index(i).Set(deepCopy(v.Index(i)))
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if field := c.Field(i); field.CanSet() && (field.Kind() == reflect.Pointer || field.Kind() == reflect.Slice) {
				field.Set(deepCopy(field))
			}
		}
	}
	return c
}

func (m *memory) Row(key string) (string, bool, error) {
	value, found := m.rows[key]
	return value, found, nil
}

func (m *memory) Rows(from string, visit func(key, value string) bool) error {
	start, _ := slices.BinarySearch(m.order, from)
	for _, key := range m.order[start:] {
		if m.visits++; !visit(key, m.rows[key]) {
			break
		}
	}
	return nil
}

// store commits an outcome.
func (m *memory) store(out Outcome) error {
	for key, doc := range out.Documents {
		data, err := yamldoc.Encode(doc)
		if err != nil {
			return fmt.Errorf("%v: %w", key, err)
		}
		m.docs[key] = data
	}
	m.setRows(out.Rows)
	return nil
}

func (m *memory) setRows(rows map[string]*string) {
	for key, value := range rows {
		if value == nil {
			delete(m.rows, key)
		} else {
			m.rows[key] = *value
		}
	}
	m.order = slices.Sorted(maps.Keys(m.rows))
}

func (m *memory) clone() *memory {
	return &memory{docs: maps.Clone(m.docs), rows: maps.Clone(m.rows), order: m.order, parsed: m.parsed}
}

// rebuilt gives the same documents with an index built from nothing.
func (m *memory) rebuilt() (*memory, error) {
	fresh := &memory{docs: m.docs, rows: map[string]string{}, parsed: m.parsed}
	var others []Key
	for key := range m.docs {
		if key.Kind != KindTodo {
			others = append(others, key)
			continue
		}
		t := &Todo{}
		if _, err := m.Load(key, t); err != nil {
			return nil, err
		}
		FirstRows(t, func(key, value string) { fresh.rows[key] = value })
	}
	fresh.setRows(nil)
	rows, err := FinishIndex(fresh, others)
	fresh.setRows(rows)
	return fresh, err
}
