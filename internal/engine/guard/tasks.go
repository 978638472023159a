package guard

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A rule is a target of make, just or task.
type rule struct{ targets, needs, recipe []string }

// A rulebook is what was read of a make file and its includes, or of their like.
type rulebook struct {
	rules     []*rule
	vars      map[string]string
	files     map[string]bool
	reference *regexp.Regexp
}

// runTargets guards the files of make, just or task, and walks the recipes that the arguments reach.
// The files are guarded whole, as any line of them can change any recipe.
func (w *walker) runTargets(tool string, args []string, sc scope) (out value) {
	const dirOptions, fileOptions = "-C --directory -d --dir --working-directory", "-f --file --makefile --justfile -t --taskfile"
	args = slices.Clone(args)
	for i, arg := range args {
		if len(arg) > 2 && oneOf(arg[:2], "-C -f") {
			args[i] = arg[:2] + "=" + arg[2:]
		}
	}
	for _, dir := range options(args, dirOptions) {
		sc.dir = sc.abs(dir)
	}
	book := &rulebook{files: map[string]bool{}, vars: map[string]string{"MAKE": "make", "CURDIR": sc.dir, "PWD": sc.dir},
		reference: regexp.MustCompile(`\$\([^()]*\)|\$\{[^{}]*\}|\{\{[^{}]*\}\}|\$[@<^*]`)}
	files := options(args, fileOptions)
	if files == nil {
		files = expand(map[string]string{"make": "{GNUm,m,M}akefile", "just": "{j,J,.j}ustfile",
			"task": "{T,t}askfile{,.dist}.y{,a}ml"}[strings.TrimPrefix(tool, "g")])
		if tool == "just" || tool == "task" {
			sc.dir = w.nearest(files, sc)
		}
	}
	for _, file := range files {
		w.readRules(book, tool, file, sc)
	}
	var goals []string
	for _, arg := range args {
		if name, text, ok := strings.Cut(arg, "="); ok {
			book.vars[name] = text
		} else if !isOption(arg) && strings.Trim(arg, "0123456789*") != "" && !slices.Contains(options(args, dirOptions+" "+fileOptions), arg) {
			goals = append(goals, arg)
		}
	}
	if goals == nil {
		goals = strings.Fields(cmp.Or(book.vars[".DEFAULT_GOAL"], "default"))
	}
	w.runsTests = w.runsTests || len(book.rules) == 0
	judges := slices.ContainsFunc(goals, namesCheck)
	for done := map[string]bool{}; len(goals) > 0 && !w.spent(sc); goals = goals[1:] {
		goal := goals[0]
		if done[goal] || strings.Count(path.Base(goal), ".") > 3 { // "%: %.in" has no end
			continue
		}
		done[goal] = true
		if strings.HasSuffix(tool, "make") && namesCheck(goal) && path.Ext(goal) == "" && !book.isPhony(goal) {
			w.guard(goal, sc) // a file of that name makes the target up to date
		}
		for _, r := range book.rules {
			stem, ok := r.match(goal)
			if !ok {
				continue
			}
			needs := strings.Fields(strings.ReplaceAll(w.substitute(book, strings.Join(r.needs, " "), sc), "%", stem))
			goals = append(goals, needs...)
			book.vars["@"], book.vars["*"], book.vars["^"], book.vars["<"] = goal, stem, strings.Join(needs, " "), append(needs, "")[0]
			for _, line := range r.recipe {
				out.append(w.script(strings.TrimLeft(w.substitute(book, line, sc), "@-+ \t"), sc))
			}
		}
	}
	if judges {
		return value{text: unknown} // its scripts stay guarded, whoever reads their output
	}
	return out
}

// match returns what % stands for, and whether the rule makes the goal.
func (r *rule) match(goal string) (string, bool) {
	for _, target := range r.targets {
		before, after, pattern := strings.Cut(strings.ReplaceAll(target, unknown, "%"), "%")
		if target == goal || pattern && target != unknown && strings.HasPrefix(goal, before) && strings.HasSuffix(goal[len(before):], after) {
			return strings.TrimSuffix(goal[len(before):], after), true
		}
	}
	return "", false
}

func (b *rulebook) isPhony(goal string) bool {
	return slices.ContainsFunc(b.rules, func(r *rule) bool {
		return slices.Contains(r.targets, ".PHONY") && slices.Contains(r.needs, goal)
	})
}

// nearest returns the closest directory, going up, that has one of the files, and guards those on the way if they are new.
func (w *walker) nearest(names []string, sc scope) string {
	for at := sc; strings.HasPrefix(at.dir, top); at.dir = path.Dir(at.dir) {
		if slices.ContainsFunc(names, func(name string) bool { file, _ := at.resolve(name); return w.exists(file) }) {
			return at.dir
		}
		for _, name := range names {
			if name != "package.json" { // its scripts are guarded wherever it is
				w.guard(name, at)
			}
		}
	}
	return sc.dir
}

// readRules guards a file of rules, and adds it and its includes to the book.
func (w *walker) readRules(book *rulebook, tool, name string, sc scope) {
	file, ok := sc.resolve(name)
	if !ok || book.files[file] {
		return
	}
	book.files[file] = true
	w.guard(name, sc)
	if tool == "task" {
		w.readTaskfile(book, file, sc)
		return
	}
	assignment := regexp.MustCompile(`^\s*(?:export |override )*([\w.-]+)\s*([:?+!]*)=\s*(.*)`)
	current, defining := &rule{}, ""
	for line := range strings.SplitSeq(strings.ReplaceAll(w.text(file), "\\\n", " "), "\n") {
		code, _, _ := strings.Cut(line, "#")
		words, set := append(strings.Fields(code), "", ""), assignment.FindStringSubmatch(code)
		switch {
		case words[0] == "define":
			defining = words[1]
		case words[0] == "endef":
			defining = ""
		case defining != "":
			book.vars[defining] += strings.TrimLeft(line, "@-+ \t") + "\n"
		case strings.HasPrefix(line, "\t") || tool == "just" && strings.HasPrefix(line, " "):
			current.recipe = append(current.recipe, line)
		case set != nil && set[2] == "+":
			book.vars[set[1]] += " " + set[3]
		case set != nil:
			book.vars[set[1]] = strings.TrimSpace(set[3])
		case oneOf(words[0], "include -include sinclude import import?"):
			for _, included := range strings.Fields(w.substitute(book, code, sc))[1:] {
				w.readRules(book, tool, strings.Trim(included, `"'`), sc)
			}
		case strings.Contains(code, ":"):
			head, recipe, _ := strings.Cut(w.substitute(book, code, sc), ";")
			targets, needs, _ := strings.Cut(strings.TrimPrefix(head, "@"), ":")
			current = &rule{strings.Fields(targets), strings.Fields(strings.ReplaceAll(needs, ":", " ")), []string{recipe}}
			book.rules = append(book.rules, current)
			if book.vars[".DEFAULT_GOAL"] == "" && !strings.HasPrefix(targets, ".") && !strings.Contains(targets, "%") {
				book.vars[".DEFAULT_GOAL"] = targets
			}
		}
	}
}

func (w *walker) readTaskfile(book *rulebook, file string, sc scope) {
	var doc struct{ Tasks, Includes, Vars map[string]yaml.Node }
	if yaml.Unmarshal([]byte(w.text(file)), &doc) != nil {
		w.followMentions(w.text(file), sc)
	}
	for name, node := range doc.Vars {
		book.vars[name] = node.Value
	}
	for _, node := range doc.Includes {
		for _, included := range scalars(&node, "taskfile", true) {
			if !strings.Contains(path.Base(included), ".y") {
				included += "/Taskfile.yml"
			}
			w.readRules(book, "task", included, sc)
		}
	}
	for name, node := range doc.Tasks {
		needs := append(scalars(&node, "deps", false), scalars(&node, "task", false)...)
		book.rules = append(book.rules, &rule{[]string{name, "%:" + name}, needs, scalars(&node, "cmds cmd sh status", true)})
	}
}

// scalars returns the strings that stand under one of the keys, and under none if bare.
func scalars(node *yaml.Node, keys string, bare bool) (found []string) {
	if node.Kind == yaml.ScalarNode && bare {
		return []string{node.Value}
	}
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode {
			found = append(found, scalars(child, keys, bare)...)
		} else if i%2 == 1 {
			found = append(found, scalars(child, keys, oneOf(node.Content[i-1].Value, keys))...)
		}
	}
	return found
}

// substitute returns text with the book's variables put in, and walks each $(shell) in it.
func (w *walker) substitute(book *rulebook, text string, sc scope) string {
	for i := 0; i < maxDepth && len(text) < 4*maxText && strings.ContainsAny(text, "${"); i++ {
		text = book.reference.ReplaceAllStringFunc(strings.ReplaceAll(text, "$$", "\x01"), func(reference string) string {
			name, args, _ := strings.Cut(strings.Trim(reference, "$(){}. "), " ")
			switch name {
			case "shell":
				return w.script(args, sc).text
			case "wildcard", "sort", "abspath", "realpath":
				return args
			case "call":
				name, _, _ = strings.Cut(args, ",")
			}
			return cmp.Or(book.vars[name], unknown)
		})
	}
	return strings.ReplaceAll(text, "\x01", "$")
}

// runPackage walks a call of npm or its like.
func (w *walker) runPackage(tool string, args []string, sc scope) (out value) {
	const dirOptions, filterOptions = "--prefix -C --dir --cwd", "-w --workspace --filter -F"
	own := args[:slices.Index(append(slices.Clone(args), "--"), "--")]
	valued := options(own, dirOptions+" "+filterOptions)
	words := slices.DeleteFunc(slices.Clone(own), func(arg string) bool { return isOption(arg) || slices.Contains(valued, arg) })
	if oneOf(tool, "turbo nx lerna") || option(own, filterOptions) != "" ||
		slices.ContainsFunc(own, func(arg string) bool { return oneOf(arg, "-r --recursive -ws --workspaces workspace workspaces") }) {
		// The packages cannot be listed, so neither can the scripts that theirs reach.
		w.scripts, w.settings, w.runsTests = append(w.scripts, "*"), append(w.settings, "workspaces"), true
		w.reached.add("pnpm-workspace.yaml")
	}
	sc.dir = sc.abs(option(own, dirOptions+" -w --workspace"))
	if len(words) > 1 && oneOf(words[0], "run run-script exec dlx x") {
		words = words[1:]
	}
	switch {
	case len(words) == 0 || oneOf(words[0], "install ci i"):
		words = expand("install prepare")
	case oneOf(words[0], "t tst"):
		words = []string{"test"}
	case oneOf(tool, "npm yarn pnpm bun"):
		words = words[:1]
	}
	sc.dir = w.nearest([]string{"package.json"}, sc)
	file, _ := sc.resolve("package.json")
	var manifest struct {
		Scripts          map[string]string
		Jest, Mocha, Ava json.RawMessage
	}
	_ = json.Unmarshal([]byte(w.text(file)), &manifest) // Mix guards all of a file that does not parse
	w.followMentions(string(slices.Concat(manifest.Jest, manifest.Mocha, manifest.Ava)), sc)
	for _, word := range words {
		globs, found := expand("{pre,,post}"+strings.TrimPrefix(word, "npm:")), false
		w.scripts = append(w.scripts, globs...)
		for _, name := range slices.Sorted(maps.Keys(manifest.Scripts)) {
			if matchesAny(globs, name) {
				found = true
				if result := w.script(manifest.Scripts[name]+" "+strings.Join(args[min(len(own)+1, len(args)):], " "), sc); !namesCheck(word) {
					out.append(result)
				}
			}
		}
		if i := slices.Index(args, word); !found && i >= 0 {
			out.append(w.script(strings.Join(args[i:], " "), sc))
		}
	}
	return out
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		ok, _ := path.Match(glob, name)
		return ok || glob == name || glob == "*"
	})
}
