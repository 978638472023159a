package checkpoint

import (
	"errors"
	"path/filepath"
	"strings"

	"loopx/internal/proc"
)

// Env returns env, whole, as a command in the copy needs it: with paths
// translated, and with nothing that leads git, Python or cargo back to the
// working tree.
func (c *Copy) Env(env []string) []string {
	env = proc.EnvWithout(env, "GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_IMPLICIT_WORK_TREE",
		"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "PWD", "OLDPWD", "CARGO_BUILD_TARGET_DIR")
	for i, pair := range env {
		if name, _, _ := strings.Cut(pair, "="); !among(name, " HOME TMPDIR ") {
			env[i] = c.Translate(pair)
		}
	}
	if shared := proc.Getenv(env, "CARGO_TARGET_DIR"); filepath.IsAbs(shared) && !within(shared, c.Dir) {
		env = append(env, "CARGO_TARGET_DIR="+c.temp.path("cargo"))
	}
	return append(env, strings.TrimSuffix("PYTHONPATH="+c.temp.path("python")+":"+proc.Getenv(env, "PYTHONPATH"), ":"))
}

// Translate returns text, such as a command or a directory, with the path of
// the working tree replaced by the copy's.
func (c *Copy) Translate(text string) string {
	inName := func(b byte) bool {
		return b >= 0x80 || b == '.' || b == '-' || b == '_' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, c.store.repo.WorkTree)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		starts := before == "" || !inName(before[len(before)-1]) || strings.HasSuffix(before, "-I") || strings.HasSuffix(before, "-L")
		if starts && (after == "" || !inName(after[0])) {
			out.WriteString(c.Dir)
		} else {
			out.WriteString(c.store.repo.WorkTree)
		}
		text = after
	}
}

// pythonHook runs as every Python starts, after the editable installs of an
// environment outside the working tree have pointed into it.
const pythonHook = `import os, sys

here = os.path.dirname(os.path.abspath(__file__))
with open(os.path.join(here, "paths"), "rb") as f:
    home, copy = map(os.fsdecode, f.read().split(b"\0"))

def translate(path):
    real = os.path.realpath(path) if os.path.isabs(path) else path
    return copy + real[len(home):] if (real + "/").startswith(home + "/") else path

sys.path[:] = [translate(p) for p in sys.path if p != here]
for name, module in list(sys.modules.items()):
    if name.startswith("__editable__"):
        for package, path in getattr(module, "MAPPING", {}).items():
            module.MAPPING[package] = translate(path)
        for paths in getattr(module, "NAMESPACES", {}).values():
            paths[:] = map(translate, paths)

# Run the module of this name that this one hides, if there is one.
this = sys.modules.pop(__name__)
try:
    import sitecustomize
except ImportError:
    sys.modules[__name__] = this
`

func (c *Copy) writePythonHook() error {
	return errors.Join(writeFile(c.temp.path("python", "sitecustomize.py"), []byte(pythonHook)),
		writeFile(c.temp.path("python", "paths"), []byte(c.store.repo.WorkTree+"\x00"+c.Dir)))
}
