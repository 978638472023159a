package research

import (
	"slices"

	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

// memory is a goal's state with no repository. Its documents go through YAML, as stored ones do.
type memory struct {
	docs map[kernel.Key]*yamldoc.Node
	rows map[string]string
	keys []string // those of rows, sorted
}

func (m *memory) Load(key kernel.Key, into kernel.Document) (bool, error) {
	doc, found := m.docs[key]
	if !found {
		return false, nil
	}
	if err := doc.Decode(into); err != nil {
		return false, err
	}
	return true, into.Validate()
}

func (m *memory) Row(key string) (string, bool, error) {
	value, found := m.rows[key]
	return value, found, nil
}

func (m *memory) Rows(from string, visit func(key, value string) bool) error {
	start, _ := slices.BinarySearch(m.keys, from)
	for _, key := range m.keys[start:] {
		if !visit(key, m.rows[key]) {
			break
		}
	}
	return nil
}

func (m *memory) store(out kernel.Outcome) error {
	for key, doc := range out.Documents {
		data, err := yamldoc.Encode(doc)
		if err != nil {
			return err
		}
		if m.docs[key], err = yamldoc.Parse(data, kernel.MaxDocument); err != nil {
			return err
		}
	}
	for key, value := range out.Rows {
		i, had := slices.BinarySearch(m.keys, key)
		if had {
			m.keys = slices.Delete(m.keys, i, i+1)
			delete(m.rows, key)
		}
		if value != nil {
			m.keys = slices.Insert(m.keys, i, key)
			m.rows[key] = *value
		}
	}
	return nil
}
