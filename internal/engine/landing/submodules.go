package landing

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"loopx/internal/git/checkpoint"
	"loopx/internal/git/gitdb"
)

// declared returns the paths of the submodules that a working tree's .gitmodules names.
func (g git) declared(ctx context.Context) (paths []string) {
	if !exists(filepath.Join(g.repo.WorkTree, ".gitmodules")) {
		return nil
	}
	listed, _ := g.feed(ctx, "", nil, "config", "--file", ".gitmodules", "--null", "--get-regexp", `^submodule\..*\.path$`) // it fails where there is none
	for _, entry := range splitNUL(listed) {
		if _, path, _ := strings.Cut(entry, "\n"); filepath.IsLocal(path) {
			paths = append(paths, filepath.Clean(path))
		}
	}
	return paths
}

// link returns the commit that a tree has for a submodule, or with "" the index. It is "" if the path is no submodule there.
func (g git) link(ctx context.Context, tree, path string) string {
	args, field := []string{"ls-tree", tree, "--", path}, 2
	if tree == "" {
		args, field = []string{"ls-files", "--stage", "--", path}, 1
	}
	if entry, _ := g.run(ctx, args...); strings.HasPrefix(entry, linkMode+" ") { // absent is an answer
		return strings.Fields(entry)[field]
	}
	return ""
}

// inside calls use with the repository at dir, and reports whether there is one.
func (w *Workspace) inside(dir string, use func(g git)) bool {
	if !exists(filepath.Join(dir, ".git")) {
		return false
	}
	repo, err := gitdb.Discover(dir, w.env)
	if err != nil {
		return false
	}
	defer repo.Close()
	if repo.GitDir == w.git.repo.GitDir { // git looked past a broken one
		return false
	}
	use(git{repo, w.git.agent})
	return true
}

// provideSubmodules checks out each submodule that the owner has checked out, from that copy,
// so that it takes no network.
func (w *Workspace) provideSubmodules(ctx context.Context) error {
	return w.provide(ctx, w.git, w.branch.git.repo.WorkTree)
}

func (w *Workspace) provide(ctx context.Context, g git, owners string) (err error) {
	for _, path := range g.declared(ctx) {
		dir, source := filepath.Join(g.repo.WorkTree, path), filepath.Join(owners, path)
		commit := g.link(ctx, "", path)
		if commit == "" {
			continue
		}
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
		var url string
		if inside, _ := os.ReadDir(dir); len(inside) == 0 && owners != "" {
			w.inside(source, func(from git) {
				url, _ = from.run(ctx, "config", "remote.origin.url") // it may have none
				clone := from.repo.Git(ctx, slices.Concat(overrides, []string{"clone", "--quiet", "--shared", "--no-checkout", "--origin=origin", "--", from.repo.CommonDir, dir})...)
				clone.Env = w.env
				if out, failure := clone.CombinedOutput(); failure != nil {
					w.branch.warn("the submodule " + listPaths([]string{path}) + " could not be checked out: " + listPaths([]string{string(out)}))
				}
			})
		}
		w.inside(dir, func(sub git) {
			if url != "" {
				_ = sub.do(ctx, "config", "remote.origin.url", url) // without it, a fetch asks the owner's copy
			}
			head, _ := sub.run(ctx, "rev-parse", "HEAD") // absent in a new clone
			if head != commit || !exists(filepath.Join(sub.repo.GitDir, "index")) {
				if sub.treeOf(commit) == "" {
					_ = sub.do(ctx, "fetch", "--quiet", "origin") // the checkout tells of a commit that is still missing
				}
				if failure := sub.do(ctx, "checkout", "--quiet", "--force", "--detach", commit); failure != nil {
					w.branch.warn("the submodule " + listPaths([]string{path}) + " could not be checked out: " + failure.Error())
					err = cmp.Or(err, checkpoint.RemoveAll(dir), os.Mkdir(dir, 0o777))
					return
				}
			}
			err = cmp.Or(err, w.provide(ctx, sub, source))
		})
	}
	return cmp.Or(err, ctx.Err())
}

// filledSubmodules returns those that are not checked out and yet have files, which git does not see.
func (w *Workspace) filledSubmodules(ctx context.Context) (strays []stray) {
	for _, path := range w.git.declared(ctx) {
		dir := filepath.Join(w.dir, path)
		if inside, _ := os.ReadDir(dir); len(inside) > 0 && !exists(filepath.Join(dir, ".git")) && !w.setup.has(path+"/") && w.git.link(ctx, "", path) != "" {
			strays = append(strays, stray{path + "/", submodule})
		}
	}
	return strays
}

// sortLinks decides what becomes of each submodule or nested repository that the work has
// changed. A commit that others can fetch is staged. For any other, the index is put back as
// the base has it, and the directory is a stray. It reports whether it changed the index.
func (w *Workspace) sortLinks(ctx context.Context, k work, links []string) (strays []stray, staged bool, err error) {
	if k.head != k.base {
		changed, err := w.git.feed(ctx, "", nil, "diff-tree", "-r", "-z", "--no-renames", k.base, k.head)
		if err != nil {
			return nil, false, err
		}
		for pair := range slices.Chunk(splitNUL(changed), 2) { // ":MODE MODE ID ID STATUS", and the path
			if strings.Fields(pair[0])[1] == linkMode && w.git.link(ctx, "", pair[1]) != "" {
				links = union(links, pair[1:])
			}
		}
	}
	if len(links) == 0 {
		return nil, false, nil
	}
	declared := w.git.declared(ctx)
	var entries []string
	for _, path := range links {
		was := w.git.link(ctx, k.base, path)
		commit, known := w.git.link(ctx, "", path), was != "" || slices.Contains(declared, path)
		carried := known
		checkedOut := w.inside(filepath.Join(w.dir, path), func(sub git) {
			commit, _ = sub.run(ctx, "rev-parse", "--verify", "--quiet", "HEAD") // absent before its first commit
			dirty, failure := sub.run(ctx, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none")
			unpushed, _ := sub.run(ctx, "rev-list", "-1", "HEAD", "--not", "--remotes", cmp.Or(was, "--remotes"), "--") // if that fails, so did the first
			carried = known && commit != "" && failure == nil && dirty == "" && unpushed == ""
		})
		switch {
		case carried:
		case !known:
			commit = ""
		default:
			commit = was
		}
		if checkedOut && !carried {
			strays = append(strays, stray{path + "/", map[bool]strayKind{true: submodule, false: repository}[known]})
		}
		if commit == "" {
			entries = append(entries, "0 "+strings.Repeat("0", len(k.head))+"\t"+path)
		} else {
			entries = append(entries, linkMode+" "+commit+"\t"+path)
		}
	}
	_, err = w.git.feed(ctx, joinNUL(entries), nil, "update-index", "-z", "--index-info")
	return strays, true, err
}
