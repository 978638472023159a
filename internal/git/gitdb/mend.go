package gitdb

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// mend makes again the damaged files that hold nothing of their own: the index
// of a pack, whoever wrote it, and the HEAD of a side repository.
func (r *Repo) mend(ctx context.Context) error {
	var errs []error
	if head := filepath.Join(r.GitDir, "HEAD"); r.host != nil && !plausibleHead(head) {
		r.disk.discard(head)
		errs = append(errs, r.disk.writeFile(head, []byte(bareHead), plainFile, true))
	}
	entries, _ := os.ReadDir(r.packDir()) // absent before the first pack
	for _, entry := range entries {
		name, isPack := strings.CutSuffix(entry.Name(), ".pack")
		stem := filepath.Join(r.packDir(), name)
		if !isPack || !strings.HasPrefix(name, "pack-") || r.format.algorithm.sealed(stem+".idx") {
			continue
		}
		// git may have been deleting the pack, which it does index first.
		if err := r.reindex(ctx, stem); err != nil && exists(stem+".pack") {
			errs = append(errs, fmt.Errorf("make the index of %s.pack again: %w", stem, err))
		}
	}
	return errors.Join(errs...)
}

// reindex has git work out the index of a pack, away from the damaged one.
func (r *Repo) reindex(ctx context.Context, stem string) error {
	scratch := tempPath(r.Path("tmp"))
	defer r.disk.discard(scratch)
	if err := r.disk.initBare(scratch, r.format.algorithm); err != nil {
		return err
	}
	index := filepath.Join(scratch, "pack.idx")
	if _, err := output(ctx, r.scratchGit(ctx, scratch, "index-pack", "-o", index, stem+".pack")); err != nil {
		return err
	}
	if err := errors.Join(r.disk.share(index), r.disk.syncAll(index)); err != nil {
		return err
	}
	if err := r.disk.rename(index, stem+".idx"); err != nil {
		return err
	}
	// The damaged index may be open; the next read finds the new one.
	return errors.Join(r.packs.close(), r.disk.syncAll(r.packDir()))
}

// sealed reports whether a file ends with the checksum of all that comes before.
func (a algorithm) sealed(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return false
	}
	h := a.hasher()
	if _, err := io.CopyN(h, f, info.Size()-int64(a.size())); err != nil {
		return false
	}
	seal, err := io.ReadAll(f)
	return err == nil && bytes.Equal(seal, h.Sum(nil))
}
