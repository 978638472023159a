package gitdb

import (
	"fmt"
	"sync"
)

// batchLimit is how many bytes of staged objects are stored without waiting for more.
const batchLimit = 8 << 20

// batch is what the holder of a ref's lock has written for that ref.
type batch struct {
	// staged is not on disk yet. It is in the order of writing, and size counts its bytes.
	staged []newObject
	size   int
	// byID finds what is staged. Readers share it, under the mutex of batches.
	byID map[ID]object
	// keeps guard the packs that are on disk, until the lock is let go.
	keeps []keep
	// tell hears of a long wait for git.
	tell func(line string)
}

// batches has a batch for each ref that is locked.
type batches struct {
	mu    sync.Mutex
	byRef map[string]*batch
}

func (s *batches) begin(ref string, tell func(string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byRef == nil {
		s.byRef = map[string]*batch{}
	}
	s.byRef[ref] = &batch{byID: map[ID]object{}, tell: tell}
}

// end forgets what is staged, and leaves the packs to git: by now the ref
// reaches all of them that it ever will.
func (s *batches) end(ref string) {
	s.mu.Lock()
	b := s.byRef[ref]
	delete(s.byRef, ref)
	s.mu.Unlock()
	for _, k := range b.keeps {
		k.release()
	}
}

// of returns a ref's batch, or nil if the ref is not locked.
func (s *batches) of(ref string) *batch {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byRef[ref]
}

// find returns an object that is staged.
func (s *batches) find(id ID) (object, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.byRef {
		if o, ok := b.byID[id]; ok {
			return o, true
		}
	}
	return object{}, false
}

// add stages objects for a ref, and reports whether it is time to store them. It takes the slice over.
func (s *batches) add(ref string, objects []newObject) (full bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.byRef[ref]
	if b == nil {
		return false, fmt.Errorf("cannot write for %s without its lock", ref)
	}
	if len(b.staged) == 0 {
		b.byID, b.staged = make(map[ID]object, len(objects)), objects[:0]
	}
	for _, o := range objects {
		if _, known := b.byID[o.id]; !known {
			b.byID[o.id], b.staged, b.size = o.object, append(b.staged, o), b.size+len(o.data)
		}
	}
	return b.size >= batchLimit, nil
}

// Flush stores what is staged for a ref, where git can read it too. The
// caller holds [Repo.Lock].
func (r *Repo) Flush(ref string) error {
	b := r.batches.of(ref)
	if b == nil || len(b.staged) == 0 {
		return nil
	}
	if err := r.store(b); err != nil {
		return writeError(err)
	}
	r.batches.mu.Lock()
	defer r.batches.mu.Unlock()
	b.staged, b.size, b.byID = nil, 0, map[ID]object{}
	return nil
}

func (r *Repo) store(b *batch) error {
	if r.format.precious { // git prunes nothing here, and small packs could never be merged
		return r.writeLoose(b.staged)
	}
	return r.writePack(b)
}
