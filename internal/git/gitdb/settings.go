package gitdb

import (
	"cmp"
	"context"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Identity returns the author that git would record, from the environment or
// else the configuration, which is read once. Either part is "" if the user
// has not set it: nothing is guessed from the host.
func (r *Repo) Identity() (name, email string) {
	if r.host != nil {
		return r.host.Identity()
	}
	c := r.settings()
	return cmp.Or(r.env.get("GIT_AUTHOR_NAME"), c.get("author.name"), c.get("user.name")),
		cmp.Or(r.env.get("GIT_AUTHOR_EMAIL"), c.get("author.email"), c.get("user.email"), r.env.get("EMAIL"))
}

// Enabled reports whether a boolean setting, named in lower case, is on. It
// returns unset if no scope has it.
func (r *Repo) Enabled(key string, unset bool) bool {
	if value := r.settings().get(key); value != "" {
		return isTrue(value)
	}
	return unset
}

// loadSettings returns the configuration of every scope. It reads the files
// itself where that is sure to give git's answer, and asks git otherwise.
func (r *Repo) loadSettings() config {
	files, known := r.userConfigFiles()
	files = append(files, filepath.Join(r.CommonDir, "config"))
	if r.format.worktreeConfig {
		files = append(files, filepath.Join(r.GitDir, "config.worktree"))
	}
	c, sure := r.readConfigs(files)
	if known && sure {
		return c
	}
	out, err := r.Run(context.Background(), nil, "config", "--list", "--null")
	if err != nil {
		return c // the best that can be had without git
	}
	c = nil
	for entry := range strings.SplitSeq(string(out), "\x00") {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true"
		}
		c = append(c, setting{key, value})
	}
	return c
}

// mayRefuseBare reports whether git might refuse a bare repository that it was
// not pointed to. Like git, it takes safe.bareRepository from the user's own
// settings alone: a repository cannot vouch for itself.
func (r *Repo) mayRefuseBare() bool {
	files, known := r.userConfigFiles()
	c, sure := r.readConfigs(files)
	return !known || !sure || slices.ContainsFunc(c, func(s setting) bool { return s.key == "safe.barerepository" && s.value != "all" })
}

// userConfigFiles lists the files that git reads before the repository's,
// weakest first, and reports whether they are certainly all of the user's settings.
func (r *Repo) userConfigFiles() (files []string, sure bool) {
	sure = r.env.get("GIT_CONFIG_COUNT") == "" && r.env.get("GIT_CONFIG_PARAMETERS") == ""
	if !isTrue(r.env.get("GIT_CONFIG_NOSYSTEM")) {
		system, ok := r.env.lookup("GIT_CONFIG_SYSTEM")
		if !ok {
			// The path is compiled into git; only a distribution's is known.
			git, _ := r.env.findGit()
			system, sure = "/etc/gitconfig", sure && runtime.GOOS == "linux" && (git == "/usr/bin/git" || git == "/bin/git")
		}
		files = append(files, system)
	}
	if global, ok := r.env.lookup("GIT_CONFIG_GLOBAL"); ok {
		files = append(files, global)
	} else {
		home := r.env.get("HOME")
		files = append(files, cmp.Or(r.env.get("XDG_CONFIG_HOME"), home+"/.config")+"/git/config", home+"/.gitconfig")
	}
	// git reads a relative path from its own directory, which need not be ours.
	return files, sure && !slices.ContainsFunc(files, func(path string) bool { return path != "" && !filepath.IsAbs(path) })
}

// readConfigs reads files in turn, as readWithIncludes does each.
func (r *Repo) readConfigs(files []string) (c config, sure bool) {
	sure = true
	for _, path := range files {
		more, ok := r.readWithIncludes(path, 0)
		c, sure = append(c, more...), sure && ok
	}
	return c, sure
}

// readWithIncludes reads a file and those that it includes. It is not sure of
// the result if it meets a conditional include, or anything else unusual.
func (r *Repo) readWithIncludes(path string, depth int) (c config, sure bool) {
	const maxDepth = 10 // as in git
	own, err := readConfig(path)
	if err != nil || depth > maxDepth {
		return nil, false
	}
	sure = true
	for _, s := range own {
		c = append(c, s)
		target := s.value
		if rest, ok := strings.CutPrefix(target, "~/"); ok {
			target = r.env.get("HOME") + "/" + rest
		}
		switch {
		case strings.HasPrefix(s.key, "includeif."):
			sure = false
		case s.key != "include.path":
		case !sure || strings.HasPrefix(target, "~") || strings.HasPrefix(target, "%("):
			sure = false
		default:
			var more config
			more, sure = r.readWithIncludes(resolve(filepath.Dir(path), target), depth+1)
			c = append(c, more...)
		}
	}
	return c, sure
}
