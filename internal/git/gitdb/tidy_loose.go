package gitdb

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
)

// queueLimit is the size of the queue at which its objects are worth a pack:
// about 500 of them.
const queueLimit = 24 << 10

// queuedObject is a loose object that we wrote. Its path tells git which other
// objects are likely to be versions of it.
type queuedObject struct {
	id   ID
	path string
}

func (r *Repo) queuePath() string { return r.Path("tidy", "queue") }

// enqueue notes loose objects as ours to pack. It needs no lock: if a job takes
// the queue while we append to it, we append again to the next.
func (r *Repo) enqueue(objects []queuedObject) error {
	for text := encodeQueue(objects); len(text) > 0; {
		f, err := r.disk.openOrCreate(r.queuePath(), os.O_WRONLY|os.O_APPEND)
		if err != nil {
			return err
		}
		err = r.disk.do("write", f.Name(), func() error {
			_, err := f.Write(text)
			return err
		})
		written, statErr := f.Stat()
		if err := cmp.Or(err, statErr, f.Close()); err != nil {
			return err
		}
		if current, err := os.Stat(f.Name()); err == nil && os.SameFile(written, current) {
			break
		}
	}
	return nil
}

// encodeQueue writes the lines that git pack-objects reads.
func encodeQueue(objects []queuedObject) []byte {
	const hintLength = 16 // git looks only at the end of a path
	var text []byte
	for _, o := range objects {
		hint := strings.ReplaceAll(o.path[max(0, len(o.path)-hintLength):], "\n", " ")
		text = append(text, string(o.id)+" "+hint+"\n"...)
	}
	return text
}

// packLoose is the task of packing the objects in the queue.
type packLoose struct{ *Repo }

func (t packLoose) due() bool {
	info, err := os.Stat(t.queuePath())
	return err == nil && info.Size() >= queueLimit
}

// taken lists the objects in a job's part of the queue that are still loose.
// Lines that a crash has mangled are skipped.
func (t packLoose) taken(j job) ([]queuedObject, error) {
	text, err := os.ReadFile(j.path("queue"))
	if err != nil && !absent(err) {
		return nil, err
	}
	var objects []queuedObject
	for line := range strings.SplitSeq(string(text), "\n") {
		id, path, _ := strings.Cut(line, " ")
		if t.format.algorithm.valid(ID(id)) && exists(loosePath(t.objectDir(), ID(id))) {
			objects = append(objects, queuedObject{ID(id), path})
		}
	}
	return objects, nil
}

func (t packLoose) prepare(j job) (input []byte, options []string, err error) {
	if !exists(t.queuePath()) {
		return nil, nil, nil
	}
	// The path is relative to the job's objects, so no name needs quoting.
	const objectDir = "../../../../objects\n"
	if err := t.disk.writeFile(j.path("objects", "info", "alternates"), []byte(objectDir), plainFile, false); err != nil {
		return nil, nil, err
	}
	if err := t.disk.rename(t.queuePath(), j.path("queue")); err != nil {
		return nil, nil, err
	}
	objects, err := t.taken(j)
	slices.Reverse(objects) // git stores the first of equals whole, and the newest is read most
	return encodeQueue(objects), nil, err
}

func (t packLoose) retire(ctx context.Context, j job, installed *pack) error {
	objects, err := t.taken(j)
	if err != nil {
		return err
	}
	const minimum = 64 // so that every call gets somewhere
	for i, o := range objects {
		if i >= minimum && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if offset, err := installed.index.find(o.id.raw()); err != nil || offset == 0 {
			continue
		}
		if err := t.disk.remove(loosePath(t.objectDir(), o.id)); err != nil {
			return err
		}
	}
	return nil
}

// abandon puts the objects back in the queue, except those that are corrupt,
// which would fail every later job too.
func (t packLoose) abandon(j job) error {
	objects, err := t.taken(j)
	if err != nil {
		return err
	}
	return t.enqueue(slices.DeleteFunc(objects, func(q queuedObject) bool {
		o, err := readLoose(loosePath(t.objectDir(), q.id))
		return err != nil || t.format.algorithm.name(o) != q.id
	}))
}
