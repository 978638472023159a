package index

import (
	"container/heap"
	"io"
	"slices"
	"strings"
	"sync"
)

// pageSize is the size of the pieces in which a load holds rows. It gives up each
// one as it is merged, so that no row is in memory twice.
const pageSize = 64 << 10

// Load makes a table from rows that come in any order, in little more memory than
// they take on disk. It is safe for concurrent use.
type Load struct {
	mu   sync.Mutex
	runs runs
	// spare has the slices that earlier calls of Add sorted their rows in.
	spare sync.Pool
}

// Add takes the rows that fill gives. No key may be given twice.
func (l *Load) Add(fill func(add func(key, value string)) error) error {
	var rows []row
	if used, ok := l.spare.Get().(*[]row); ok {
		rows = (*used)[:0]
	}
	defer l.spare.Put(&rows)
	if err := fill(func(key, value string) { rows = append(rows, row{key: key, value: value}) }); err != nil || len(rows) == 0 {
		return err
	}
	slices.SortFunc(rows, func(a, b row) int { return strings.Compare(a.key, b.key) })
	r, page := &run{}, make([]byte, 0, pageSize)
	for i, next := range rows {
		if page = next.appendTo(page); len(page) > pageSize-blockSize/4 || i == len(rows)-1 {
			r.pages, page = append(r.pages, string(page)), page[:0]
		}
	}
	r.advance()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.runs = append(l.runs, r)
	return nil
}

// Table ends the load, and returns its rows as a table that has no label and is not saved.
func (l *Load) Table() *Table {
	memory := &pages{}
	b := newBuilder(memory)
	for heap.Init(&l.runs); len(l.runs) > 0; {
		b.add(0, l.runs[0].first)
		if l.runs[0].advance() {
			heap.Fix(&l.runs, 0)
		} else {
			heap.Pop(&l.runs)
		}
	}
	root, _ := b.finish() // memory takes every write
	return &Table{base: &base{root: root, data: memory}}
}

// run is sorted rows: the first, and the encoding of the rest.
type run struct {
	first row
	pages []string
}

// advance moves to the next row, and reports whether there is one.
func (r *run) advance() (more bool) {
	if r.pages[0] == "" {
		r.pages = slices.Delete(r.pages, 0, 1)
	}
	if len(r.pages) > 0 {
		r.first, r.pages[0], more = cutRow(r.pages[0])
	}
	return more
}

// runs is a heap, by first row.
type runs []*run

func (h runs) Len() int           { return len(h) }
func (h runs) Less(i, j int) bool { return h[i].first.key < h[j].first.key }
func (h runs) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runs) Push(r any)        { *h = append(*h, r.(*run)) }

func (h *runs) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// pages is a file in memory, which grows without being copied.
type pages [][]byte

func (p *pages) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		if len(*p) == 0 || len((*p)[len(*p)-1]) == pageSize {
			*p = append(*p, make([]byte, 0, pageSize))
		}
		last := &(*p)[len(*p)-1]
		n := min(pageSize-len(*last), len(rest))
		*last, rest = append(*last, rest[:n]...), rest[n:]
	}
	return len(data), nil
}

func (p *pages) ReadAt(into []byte, offset int64) (n int, err error) {
	for n < len(into) {
		page, at := (int(offset)+n)/pageSize, (int(offset)+n)%pageSize
		if page >= len(*p) || at >= len((*p)[page]) {
			return n, io.EOF
		}
		n += copy(into[n:], (*p)[page][at:])
	}
	return n, nil
}
