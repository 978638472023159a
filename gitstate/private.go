package gitstate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"loopx/internal/git/gitdb"
	"loopx/internal/text/yamldoc"
)

const (
	entryRefs = "refs/loopx/kept/"
	// maxOutputs is how many outputs a todo keeps at hand. The private history has the rest.
	maxOutputs = 50
	maxEntry   = 16 << 20
)

// EntryKind says what a private entry is.
type EntryKind string

// The kinds of private entry.
const (
	NoteEntry   EntryKind = "note"   // a note that its author marked private
	OutputEntry EntryKind = "output" // what a command printed
	LateEntry   EntryKind = "late"   // a write-back that came after its lease was lost
)

// PrivateEntry is one entry in the private store, which never leaves this machine.
type PrivateEntry struct {
	Kind EntryKind `yaml:"kind" json:"kind"`
	// About is the id of a todo or a gate, or empty for the goal as a whole.
	About string    `yaml:"about,omitempty" json:"about,omitempty"`
	By    string    `yaml:"by" json:"by"`
	At    time.Time `yaml:"at" json:"at"`
	// Title says in a line what Text is: the command that printed it, say.
	Title  string `yaml:"title,omitempty" json:"title,omitempty"`
	Failed bool   `yaml:"failed,omitempty" json:"failed,omitempty"`
	// Said is the last words of the agent whose output Text is.
	Said string `yaml:"said,omitempty" json:"said,omitempty"`
	Text string `yaml:"text" json:"text"`
}

func entryDir(about string) string {
	if about == "" {
		return "goal"
	}
	return "about/" + fanOut(about) + "/" + about
}

// entriesNotePath is where the last head of the goal's private entries is noted.
func (g *Goal) entriesNotePath(side *gitdb.Repo) string { return side.Path("kept", g.ID) }

// entriesHead gives that head. Nothing prunes the private store, so the note stands in
// for a ref that was deleted or emptied, until the next entry puts that back.
func (g *Goal) entriesHead(side *gitdb.Repo) (gitdb.ID, error) {
	noted := readNote(g.entriesNotePath(side)) // noted after the ref moves, so read first it is never ahead
	id, err := side.Ref(entryRefs + g.ID)
	if noted == "" || id != "" || err != nil && !errors.Is(err, gitdb.ErrDamaged) {
		return id, err
	}
	return noted, nil
}

// entryFiles returns the head of a goal's private entries, and the names of those
// about one thing, the oldest first.
func (g *Goal) entryFiles(side *gitdb.Repo, about string) (head gitdb.Commit, names []string, err error) {
	id, err := g.entriesHead(side)
	if err != nil || id == "" {
		return head, nil, err
	}
	if head, err = side.Commit(id); err != nil {
		return head, nil, err
	}
	entries, err := side.Dir(head.Tree, entryDir(about))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return head, names, err
}

// KeepPrivate adds an entry to the goal's private store. It outlasts a power cut once a move has ended, or the store is closed.
func (g *Goal) KeepPrivate(ctx context.Context, entry PrivateEntry) error {
	side, err := g.store.private(true)
	if err != nil {
		return err
	}
	data, err := yamldoc.Encode(entry)
	if err != nil {
		return err
	}
	unlock, err := side.Lock(ctx, entryRefs+g.ID)
	if err != nil {
		return err
	}
	defer unlock()
	head, names, err := g.entryFiles(side, entry.About)
	if err != nil {
		return err
	}
	last := 0
	if len(names) > 0 {
		number, _, _ := strings.Cut(names[len(names)-1], "-")
		last, _ = strconv.Atoi(number) // the names are ours
	}
	dir := entryDir(entry.About) + "/"
	files := map[string][]byte{fmt.Sprintf("%s%08d-%s%s", dir, last+1, entry.Kind, extension): data}
	outputs := slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, string(OutputEntry)+extension) })
	room := maxOutputs
	if entry.Kind == OutputEntry {
		room--
	}
	for _, name := range outputs[:max(len(outputs)-room, 0)] {
		files[dir+name] = nil
	}
	written, err := side.Write(entryRefs+g.ID, gitdb.Draft{
		Parent: head.ID, Tree: head.Tree, Files: files, Message: strings.TrimSpace(fmt.Sprintf("keep %s %s", entry.Kind, entry.About)) + "\n",
		Author: gitdb.Signature{Name: entry.By, Email: Email(entry.By), When: entry.At},
	})
	if err != nil {
		return err
	}
	if err := g.advanceEntries(side, head.ID, written.ID); err != nil {
		return err
	}
	unlock()
	_ = side.Tidy(ctx) // the entry is safe; doctor reports packing that keeps failing
	return nil
}

// advanceEntries swaps the ref of the private entries, or puts back one that was lost. The caller holds the lock.
func (g *Goal) advanceEntries(side *gitdb.Repo, from, to gitdb.ID) (err error) {
	name := entryRefs + g.ID
	if now, _ := side.Ref(name); now == "" && from != "" { // from is the note's
		err = side.ResetRef(name, to)
	} else {
		err = side.SwapRef(name, from, to)
	}
	if err == nil {
		_ = side.WriteLocal(g.entriesNotePath(side), []byte(to+"\n"), false) // the ref is the truth
	}
	return err
}

// PrivateEntries visits the private entries about a todo, a gate or, for "", the goal as a
// whole, the latest first. It gives their number.
func (g *Goal) PrivateEntries(about string, visit func(entry PrivateEntry) bool) (int, error) {
	side, err := g.store.private(false)
	if side == nil {
		return 0, err
	}
	head, names, err := g.entryFiles(side, about)
	if err != nil {
		return 0, err
	}
	for _, name := range slices.Backward(names) {
		var entry PrivateEntry
		data, err := side.File(head.Tree, entryDir(about)+"/"+name)
		if err == nil {
			err = yamldoc.Decode(data, maxEntry, &entry)
		}
		if err != nil {
			return 0, fmt.Errorf("private entry %s of %s: %w", name, entryDir(about), err)
		}
		if !visit(entry) {
			break
		}
	}
	return len(names), nil
}

// Email is the address that signs an actor's commits, at a domain that cannot exist.
func Email(actor string) string { return strings.ReplaceAll(actor, "@", ".") + "@loopx.invalid" }

// AllPrivateEntries returns every private entry of the goal, those about one thing together
// and the oldest of them first.
func (g *Goal) AllPrivateEntries() (entries []PrivateEntry, err error) {
	side, err := g.store.private(false)
	if side == nil {
		return nil, err
	}
	head, _, err := g.entryFiles(side, "")
	if err != nil {
		return nil, err
	}
	err = side.Diff("", head.Tree, func(_ string, _, blob gitdb.ID) error {
		var entry PrivateEntry
		data, err := side.Blob(blob)
		if err == nil {
			err = yamldoc.Decode(data, maxEntry, &entry)
		}
		entries = append(entries, entry)
		return err
	})
	return entries, err
}
