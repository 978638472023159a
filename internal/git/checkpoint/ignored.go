package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Limits on the ignored files, dependencies apart, that a copy brings along.
const (
	maxIgnoredSize  = 1 << 20
	maxIgnoredFiles = 2_000 // in all, and a quarter of it from one directory
)

// Names by which ignored paths are sorted, each between spaces.
const (
	dependencyDirs = " node_modules bower_components vendor third_party deps Pods __pypackages__ .bundle .yarn "
	outputDirs     = " dist build _build .build out output target obj coverage htmlcov tmp log logs __pycache__ CMakeFiles DerivedData" +
		" .cache .vite .next .nuxt .turbo .svelte-kit .parcel-cache .gradle .tox .nox .pytest_cache .mypy_cache .ruff_cache .nyc_output "
	outputExts = " .o .d .a .so .class .pyc .log .map .tsbuildinfo .lo .la .stamp "
	cacheDirs  = " .cache .vite .vitest "
)

func among(name, names string) bool {
	return name != "" && !strings.Contains(name, " ") && strings.Contains(names, " "+name+" ")
}

// borrowIgnored brings along the ignored files that tests may need.
func (c *Copy) borrowIgnored(ctx context.Context) error {
	out, err := run(c.store.userGit(ctx, nil, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"), "")
	if err != nil {
		return err
	}
	// Git lists a directory that has only ignored files, and then those files too.
	var files, dirs []string
	for _, path := range records(out) {
		switch dir, isDir := strings.CutSuffix(path, "/"); {
		case len(dirs) > 0 && within(dir, dirs[len(dirs)-1]):
		case isDir:
			dirs = append(dirs, dir)
		default:
			files = append(files, path)
		}
	}
	for _, path := range append(files, dirs...) { // directories last, as they can use up the limit
		if err := c.borrow(ctx, path); err != nil {
			return err
		}
	}
	return nil
}

// borrow brings along what is worth having at or below an ignored path.
func (c *Copy) borrow(ctx context.Context, top string) error {
	limit := min(maxIgnoredFiles, len(c.borrowed)+maxIgnoredFiles/4)
	return c.walkHome(ctx, top, func(home, path string, info fs.FileInfo) error {
		switch {
		case info.IsDir() && (among(info.Name(), dependencyDirs) || exists(home+"/pyvenv.cfg") || exists(home+"/conda-meta")):
			c.borrowed = append(c.borrowed, path)
			if err := c.linkDependencies(ctx, path); err != nil {
				return err
			}
			return fs.SkipDir
		case info.IsDir() && (len(c.borrowed) >= limit || isOutputDir(home)):
			return fs.SkipDir
		case info.IsDir() || len(c.borrowed) >= limit || isOutputFile(home) || c.omit != nil && c.omit(path):
			return nil
		}
		done, err := c.translateFile(home, path, info)
		if done {
			c.borrowed = append(c.borrowed, path)
		}
		return err
	})
}

// walkHome visits what can be read at and below a path of the working tree.
func (c *Copy) walkHome(ctx context.Context, top string, visit func(home, path string, info fs.FileInfo) error) error {
	return filepath.Walk(c.store.abs(top), func(home string, info fs.FileInfo, err error) error {
		if err != nil || ctx.Err() != nil {
			return ctx.Err()
		}
		return visit(home, home[len(c.store.repo.WorkTree)+1:], info)
	})
}

// isOutputDir reports whether an ignored directory is a build's, a cache, or another checkout.
func isOutputDir(dir string) bool {
	if among(filepath.Base(dir), outputDirs) || exists(dir+"/.git") || exists(dir+"/CACHEDIR.TAG") || exists(dir+"/CMakeCache.txt") {
		return true
	}
	return among(filepath.Base(dir), " lib esm cjs es ") && exists(dir+"/../package.json") && exists(dir+"/../src")
}

func isOutputFile(path string) bool {
	for _, ext := range []string{".js", ".d.ts"} {
		if stem, ok := strings.CutSuffix(path, ext); ok && (exists(stem+".ts") || exists(stem+".tsx")) {
			return true
		}
	}
	return among(filepath.Ext(path), outputExts)
}

// linkDependencies mirrors a directory of installed packages. A link to the
// whole would not do: tools resolve it, and find the sources beside the original.
func (c *Copy) linkDependencies(ctx context.Context, top string) error {
	return c.walkHome(ctx, top, func(home, path string, info fs.FileInfo) error {
		target, name := filepath.Join(c.Dir, path), info.Name()
		switch {
		case info.IsDir() && among(name, cacheDirs), info.IsDir() && name == ".git":
			return fs.SkipDir
		case info.IsDir():
			return os.MkdirAll(target, 0o777)
		case name == ".git", strings.HasPrefix(name, "__editable__") && filepath.Ext(name) == ".pyc":
			return nil
		}
		// Launchers and editable installs name the working tree, and installers rewrite their records in place.
		if !info.Mode().IsRegular() || among(filepath.Base(filepath.Dir(path)), " bin .bin composer ") || name[0] == '.' ||
			among(filepath.Ext(name), " .pth .egg-link .cfg ") || strings.Contains(name, "_editable_") {
			if done, err := c.translateFile(home, path, info); done || err != nil || !info.Mode().IsRegular() {
				return err
			}
		}
		if os.Link(home, target) == nil || info.Size() <= maxIgnoredSize && copyFile(home, target) == nil {
			return nil
		}
		return os.Symlink(home, target)
	})
}

// translateFile copies a link or a small text file so that it names the copy
// in place of the working tree, and reports whether it was one. The file keeps
// its time, which is before the sources', so a build makes it again if it can.
func (c *Copy) translateFile(home, path string, info fs.FileInfo) (bool, error) {
	target := filepath.Join(c.Dir, path)
	if link, err := os.Readlink(home); err == nil {
		if !filepath.IsAbs(link) && !filepath.IsLocal(filepath.Join(filepath.Dir(path), link)) {
			link = filepath.Join(filepath.Dir(home), link)
		}
		return true, errors.Join(os.MkdirAll(filepath.Dir(target), 0o777), os.Symlink(c.Translate(link), target))
	}
	if !info.Mode().IsRegular() || info.Size() > maxIgnoredSize {
		return false, nil
	}
	data, unreadable := os.ReadFile(home)
	if unreadable != nil || bytes.IndexByte(data, 0) >= 0 {
		return false, nil
	}
	return true, errors.Join(os.MkdirAll(filepath.Dir(target), 0o777),
		os.WriteFile(target, []byte(c.Translate(string(data))), info.Mode().Perm()), os.Chtimes(target, time.Time{}, info.ModTime()))
}

// copyFile copies a regular file to a new one.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close(), os.Chtimes(to, time.Time{}, info.ModTime()))
}
