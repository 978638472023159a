package gitdb

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Signature says who made a commit, and when, to the second.
type Signature struct {
	Name, Email string
	When        time.Time
}

// Commit is a parsed commit.
type Commit struct {
	ID, Tree ID
	// Parents are as recorded: in a shallow clone they may be missing.
	Parents []ID
	Author  Signature
	Message string
}

// Commit reads a commit.
func (r *Repo) Commit(id ID) (Commit, error) {
	data, err := r.read(id, kindCommit)
	if err != nil {
		return Commit{}, err
	}
	return parseCommit(id, data, r.format.algorithm)
}

func parseCommit(id ID, data []byte, a algorithm) (Commit, error) {
	headers, message, _ := strings.Cut(string(data), "\n\n")
	c := Commit{ID: id, Message: message}
	sound := true
	for line := range strings.SplitSeq(headers, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "tree":
			c.Tree = cmp.Or(c.Tree, ID(value))
		case "parent":
			c.Parents = append(c.Parents, ID(value))
			sound = sound && a.valid(ID(value))
		case "author":
			c.Author = parseSignature(value)
		}
	}
	if !sound || !a.valid(c.Tree) {
		return Commit{}, fmt.Errorf("%w: commit %s is malformed", ErrDamaged, id)
	}
	return c, nil
}

// parseSignature reads "Name <email> seconds +hhmm". Like git, it makes what
// it can of a malformed one.
func parseSignature(text string) Signature {
	name, text, _ := strings.Cut(text, "<")
	email, text, _ := strings.Cut(text, ">")
	digits, zone, _ := strings.Cut(strings.TrimSpace(text), " ")
	seconds, _ := strconv.ParseInt(digits, 10, 64)
	when := time.Unix(seconds, 0).UTC()
	if hhmm, _ := strconv.Atoi(zone); hhmm != 0 {
		when = when.In(time.FixedZone("", hhmm/100*3600+hhmm%100*60))
	}
	return Signature{strings.TrimSpace(name), email, when}
}

func encodeCommit(tree ID, d Draft) []byte {
	text := "tree " + string(tree) + "\n"
	if d.Parent != "" {
		text += "parent " + string(d.Parent) + "\n"
	}
	who := encodeSignature(d.Author)
	text += "author " + who + "\ncommitter " + who + "\n\n"
	return append([]byte(text), strings.ReplaceAll(d.Message, "\x00", "\ufffd")...)
}

// encodeSignature drops or replaces whatever git fsck would object to.
func encodeSignature(s Signature) string {
	clean := func(text string) string {
		return strings.TrimSpace(strings.Map(func(c rune) rune {
			if c < ' ' || c == '<' || c == '>' {
				return -1
			}
			return c
		}, text))
	}
	when := s.When
	if _, offset := when.Zone(); max(offset, -offset) >= 24*3600 {
		when = when.UTC()
	}
	return fmt.Sprintf("%s <%s> %d %s",
		cmp.Or(clean(s.Name), "unknown"), clean(s.Email), max(when.Unix(), 0), when.Format("-0700"))
}
