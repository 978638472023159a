package migrate

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"

	"loopx/internal/importer"
	"loopx/internal/text/yamldoc"
)

// list is one list of an export. It yields each item as YAML, so that a large goal
// is never held as a tree.
type list struct {
	name string
	size int
	item func(i int) ([]byte, error)
}

func encoded[T any](name string, items []T) list {
	return list{name, len(items), func(i int) ([]byte, error) { return yamldoc.Encode(items[i]) }}
}

func (w *whole) lists() []list {
	asStored := func(name string, docs []document) list {
		return list{name, len(docs), func(i int) ([]byte, error) { return docs[i].data, nil }}
	}
	lists := []list{
		asStored("todos", w.todos), asStored("gates", w.gates), asStored("agents", w.agents),
		{"documents", len(w.others), func(i int) ([]byte, error) {
			d := w.others[i]
			head, err := yamldoc.Encode(struct {
				Kind string `yaml:"kind"`
				ID   string `yaml:"id,omitempty"`
			}{d.key.Kind, d.key.ID})
			return slices.Concat(head, []byte("data:\n"), indented(d.data, "  ", "  ")), err
		}},
		encoded("history", w.history),
	}
	if len(w.kept) > 0 {
		lists = append(lists, encoded("private_entries", w.kept))
	}
	return lists
}

// indented gives a document as a part of another.
func indented(data []byte, first, others string) []byte {
	data = bytes.TrimPrefix(data, []byte("---\n"))
	if bytes.HasSuffix(data, []byte("\n...\n")) { // which follows a text that ends in empty lines
		data = data[:len(data)-len("...\n")]
	}
	var out []byte
	for line := range bytes.Lines(data) {
		if len(line) > 1 {
			out = append(out, first...)
			first = others
		}
		out = append(out, line...)
	}
	if !bytes.HasSuffix(out, []byte("\n")) {
		out = append(out, '\n')
	}
	return out
}

func writeYAML(out *bufio.Writer, goals []*whole) error {
	fmt.Fprintf(out, "%s: %d\ngoals:\n", importer.ExportKey, importer.ExportVersion)
	for _, w := range goals {
		fmt.Fprintf(out, "- private: %t\n  goal:\n%s", w.private, indented(w.goal.data, "    ", "    "))
		for _, l := range w.lists() {
			if l.size == 0 {
				fmt.Fprintf(out, "  %s: []\n", l.name)
				continue
			}
			fmt.Fprintf(out, "  %s:\n", l.name)
			for i := range l.size {
				data, err := l.item(i)
				if err != nil {
					return err
				}
				fmt.Fprintf(out, "%s", indented(data, "  - ", "    "))
			}
		}
	}
	return nil
}

// writeJSON puts each document on a line of its own, which suits diff and grep.
func writeJSON(out *bufio.Writer, goals []*whole) (err error) {
	put := func(before string, data []byte, bad error) {
		var n yaml.Node
		if err = cmp.Or(err, bad, yaml.Load(data, &n)); err == nil {
			fmt.Fprintf(out, "%s%s", before, importer.AppendJSON(nil, &n))
		}
	}
	comma := func(i int) string {
		if i == 0 {
			return ""
		}
		return ","
	}
	fmt.Fprintf(out, `{"ok":true,"%s":%d,"goals":[`, importer.ExportKey, importer.ExportVersion)
	for i, w := range goals {
		put(fmt.Sprintf("%s{\"private\":%t,\n\"goal\":", comma(i), w.private), w.goal.data, nil)
		for _, l := range w.lists() {
			fmt.Fprintf(out, ",\n%q:[", l.name)
			for i := range l.size {
				data, err := l.item(i)
				put(comma(i)+"\n  ", data, err)
			}
			fmt.Fprint(out, "]")
		}
		fmt.Fprint(out, "}")
	}
	fmt.Fprintln(out, "]}")
	return err
}
