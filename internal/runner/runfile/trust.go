package runfile

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"

	"loopx/internal/engine"
	"loopx/kernel"
)

// A clone keeps, for each working tree, the digest of the version that its owner last trusted and of
// the one that they were last shown. An earlier version does not count again if an agent puts it back.
const trusted, shown = "trusted", "shown"

func notePath(p *engine.Project, what string) string {
	return p.Repo().Path("runfile", what+"-"+engine.ShortHash(p.Root()))
}

// digest stands for the settings alone, so comments and line ends may change.
func (f File) digest() string {
	data, _ := json.Marshal(f) // it holds only texts
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

func (f File) isNoted(p *engine.Project, what string) bool {
	digest, _ := os.ReadFile(notePath(p, what)) // what cannot be read is not noted
	return string(digest) == f.digest()
}

// Trusted reports whether this very version counts. An empty file needs no trust.
func (f File) Trusted(p *engine.Project) bool { return len(f) == 0 || f.isNoted(p, trusted) }

// Seen reports whether this is the version that the owner was last shown.
func (f File) Seen(p *engine.Project) bool { return f.isNoted(p, shown) }

// NoteShown notes that this version has just been put before the actor, if that is the owner.
func (f File) NoteShown(p *engine.Project) {
	if p.Actor().IsOwner() {
		_ = p.Repo().WriteLocal(notePath(p, shown), []byte(f.digest()), false) // without the note, they are shown it again
	}
}

// Trust makes this version count. Only the owner may, and the caller knows that they have seen it.
func (f File) Trust(p *engine.Project) error {
	if err := p.Actor().NeedOwner("trust " + Name + ", with `loopx trust`"); err != nil {
		return err
	}
	return p.Repo().WriteLocal(notePath(p, trusted), []byte(f.digest()), true)
}

// Untrusted returns the refusal for a version that does not count.
func Untrusted() error {
	return kernel.Refuse(engine.CodeUntrusted, "loopx trust --dry-run",
		"%s is new or has changed, and the owner has not trusted this version here. Read it and trust it, or run without it by naming an agent or with --no-file.", Name)
}
