// Package presets runs recurring work that is described in YAML: loopx's own presets,
// and a repository's in .loopx/presets. Their steps only read, draft and start goals; none changes
// anything on a forge or runs a command.
package presets

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"loopx/internal/text/words"
	"loopx/kernel"
)

//go:embed builtin/*.yaml
var builtin embed.FS

const (
	ownDir        = ".loopx/presets"
	sourceBuiltin = "built-in"
)

// Preset describes one preset.
type Preset struct {
	Name string `json:"name"`
	// Source is "built-in", or the file's path in the repository.
	Source  string `json:"source"`
	Summary string `json:"summary"`
	// Every is how often it runs unless told, or "" for once.
	Every      string      `json:"every,omitempty"`
	Parameters []Parameter `json:"parameters"`
	// Reads, Writes and Costs follow from its steps.
	Reads  []string `json:"reads"`
	Writes []string `json:"writes"`
	Costs  []string `json:"costs"`
	// Problem says, with file and line, why it cannot run.
	Problem string `json:"problem,omitempty"`
}

// Parameter is a value that can be set when a preset is started.
type Parameter struct {
	Name     string `json:"name"`
	Default  string `json:"default"`
	Required bool   `json:"required,omitempty"`
	About    string `json:"about,omitempty"`
}

// List gives, by name, the built-in presets and those of the working tree at root,
// which may be "". One of the repository's replaces a built-in one of its name.
func List(root string) ([]Preset, error) {
	all, err := definitions(root)
	presets := []Preset{}
	for _, d := range all {
		presets = append(presets, d.Preset)
	}
	return presets, err
}

// Find gives one of the presets that [List] does, or refuses if it has a problem.
func Find(root, name string) (Preset, error) {
	d, err := find(root, name)
	return d.Preset, err
}

func find(root, name string) (definition, error) {
	all, err := definitions(root)
	if err != nil {
		return definition{}, err
	}
	var names []string
	for _, d := range all {
		names = append(names, d.Name)
		if !strings.EqualFold(d.Name, name) {
			continue
		}
		if d.Problem != "" {
			return d, kernel.Refuse(kernel.CodeInvalid, "loopx preset list", "%s", d.Problem)
		}
		return d, nil
	}
	return definition{}, kernel.Refuse(kernel.CodeNotFound, "loopx preset list", "There is no preset %q. There is: %s.", words.Line(name, 100), words.List(names, 12))
}

func definitions(root string) ([]definition, error) {
	all, err := loadAll(builtin, "builtin")
	for i := range all {
		all[i].Source = sourceBuiltin
	}
	if err != nil || root == "" {
		return all, err
	}
	own, err := loadAll(os.DirFS(filepath.Clean(root)), ownDir)
	for _, d := range own {
		if i := slices.IndexFunc(all, func(other definition) bool { return other.Name == d.Name }); i < 0 {
			all = append(all, d)
		} else if all[i].Source == sourceBuiltin {
			all[i] = d
		} else {
			all[i].Problem = d.Source + ": " + all[i].Source + " has the same name. Keep one of the two."
		}
	}
	slices.SortFunc(all, func(a, b definition) int { return strings.Compare(a.Name, b.Name) })
	return all, err
}

func loadAll(files fs.FS, dir string) (all []definition, err error) {
	entries, err := fs.ReadDir(files, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		if ext := path.Ext(name); (ext == ".yaml" || ext == ".yml") && !strings.HasPrefix(name, ".") {
			all = append(all, load(files, path.Join(dir, entry.Name()), strings.TrimSuffix(name, ext)))
		}
	}
	return all, err
}
