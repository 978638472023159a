package setup

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// receipt holds what a removal cannot tell from a file alone: that it existed but
// was empty, had an empty "hooks" object, or lacked its last newline. It is the
// splice that turns the result of a plain removal into the file as it was.
type receipt struct {
	// Of is the digest of that result. After an edit by the user the receipt is void.
	Of   string `json:"of"`
	From int    `json:"from"`
	To   int    `json:"to"`
	Text string `json:"text"`
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

func (s Scope) receiptPath(path string) string { return filepath.Join(s.Receipts, digest(path)) }

// writeReceipt is called before the file becomes text. Most files need none.
func (s Scope) writeReceipt(p part, f *file, text string) error {
	if !f.exists {
		s.dropReceipt(f)
		s.noteEmptyDir(f)
		return nil
	}
	if now, err := p.edit.remove(f.text); err == nil && now != f.text {
		return nil // an upgrade: the first receipt stands
	}
	plain, err := p.edit.remove(text)
	if err != nil || plain == f.text && plain != "" {
		s.dropReceipt(f)
		return nil
	}
	was, now := []rune(f.text), []rune(plain)
	head, tail := 0, 0
	for head < min(len(was), len(now)) && was[head] == now[head] {
		head++
	}
	for head+tail < min(len(was), len(now)) && was[len(was)-1-tail] == now[len(now)-1-tail] {
		tail++
	}
	data, err := json.Marshal(receipt{Of: digest(plain), From: head, To: len(now) - tail, Text: string(was[head : len(was)-tail])})
	if err == nil {
		err = replace(s.receiptPath(f.path), string(data), 0o600)
	}
	if err != nil {
		return fileError("noted for removal", err)
	}
	return nil
}

// noteEmptyDir gives a blank receipt to an empty directory of the user's that a new
// file will lie below, so that a removal does not take it for one that setup made.
func (s Scope) noteEmptyDir(f *file) {
	dir := filepath.Dir(f.path)
	for _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist); _, err = os.Stat(dir) {
		dir = filepath.Dir(dir)
	}
	if dir != resolve(s.Root) && isEmpty(dir) {
		_ = replace(s.receiptPath(dir), "", 0o600) // at worst an empty directory is lost
	}
}

// restore applies the file's receipt to the result of a plain removal, if it fits.
func (s Scope) restore(f *file, plain string) (text string, restored bool) {
	data, _ := os.ReadFile(s.receiptPath(f.path)) // absent as a rule
	var r receipt
	if json.Unmarshal(data, &r) != nil || r.Of != digest(plain) {
		return plain, false
	}
	now := []rune(plain)
	if r.From < 0 || r.From > r.To || r.To > len(now) {
		return plain, false
	}
	return string(now[:r.From]) + r.Text + string(now[r.To:]), true
}

func (s Scope) dropReceipt(f *file) {
	_ = os.Remove(s.receiptPath(f.path)) // one that stays fits no other text
	_ = os.Remove(s.Receipts)
}
