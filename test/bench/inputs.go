package main

import (
	"bufio"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

func init() { suites["inputs"] = inputs }

var onlyInputs = flag.String("input", "", "run only those cases of the inputs suite whose names have this text, or its \"interrupts\"")

const (
	mib = 1 << 20
	// largest is just inside the limit on a file, and largestReply inside that on a connector's reply.
	largest      = 64*mib - 1000
	largestReply = 16*mib - 1000
	// bulkMiB is what an input may take that makes very many documents, however small it is.
	bulkMiB = 400
)

// shape is an input: a head, a piece that is repeated with its number for each §, and a tail.
type shape struct {
	head, piece, tail string
	// The piece is repeated count times, or until the input has size bytes.
	count, size int
}

func (s shape) write(path string) {
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	file := must(os.Create(path))
	out := bufio.NewWriter(file)
	_, _ = out.WriteString(s.head) // Flush tells of a failure
	numbered := strings.Contains(s.piece, "§")
	for i, size := 1, 0; i <= s.count || size < s.size; i++ {
		piece := s.piece
		if numbered {
			piece = strings.ReplaceAll(piece, "§", strconv.Itoa(i))
		}
		n, _ := out.WriteString(piece)
		size += n
	}
	_, _ = out.WriteString(s.tail)
	check(errors.Join(out.Flush(), file.Close()))
}

// worstCase is a file, and the command that reads it or has it on standard input.
type worstCase struct {
	name, file string
	shape
	argv []string
	// want is a part of what the command prints.
	want string
	// before is a command that prepares it.
	before []string
	bulk   bool
}

const (
	taken   = `"ok":true`
	refused = `"too_large"`
)

// inputs gives each reader the worst shapes that its limits allow, and then interrupts commands. Each case runs once.
func inputs(b *bench) {
	for _, c := range worstCases() {
		if strings.Contains(c.name, *onlyInputs) {
			b.feed(c)
		}
	}
	if *onlyInputs == "" || *onlyInputs == "interrupts" {
		interrupts(b)
	}
}

func (b *bench) feed(c worstCase) {
	dir := b.repo()
	defer os.RemoveAll(dir)
	b.run(dir, "loopx", "start-goal", "--goal-id", "bench", "--goal-text", "Run the suite", "--todo", "Set up")
	check(os.WriteFile(filepath.Join(dir, ".git", "info", "exclude"), []byte("/"+c.file+"\n"), 0o644))
	check(os.WriteFile(filepath.Join(dir, "registry.json"), []byte(`{"common_runtime_root":".","goals":[{"id":"old","state_file":"state.md"}]}`), 0o644))
	check(os.WriteFile(filepath.Join(dir, "state.md"), []byte("## Objective\nGo on\n"), 0o644))
	path := filepath.Join(dir, c.file)
	c.write(path)
	if c.before != nil {
		b.run(dir, append([]string{"loopx"}, c.before...)...)
	}
	file := must(os.Open(path))
	defer file.Close()
	size := float64(must(file.Stat()).Size()) / mib

	// The cap, where the system has one, keeps a reader that has lost its limit from taking the machine's memory.
	cmd := b.command(dir, append([]string{"sh", "-c", `ulimit -v 6000000 2>/dev/null; exec loopx --json "$@"`, "sh"}, c.argv...)...)
	var output bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = file, &output, &output
	forgetOwnPeak()
	start := time.Now()
	_ = cmd.Run() // what it printed tells
	took, cpu := time.Since(start), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
	fmt.Printf("%-64s %5.1f MiB in, %6.2f s, %6.2f s of CPU\n", c.name, size, took.Seconds(), cpu.Seconds())
	if !strings.Contains(output.String(), c.want) {
		fmt.Printf("  MISSED: it should print %s, and printed %.400s\n", c.want, output.String())
		missed++
	}
	limit := float64(int(10*size + 100))
	if c.bulk {
		limit = max(limit, bulkMiB)
	}
	b.target("peak MiB", peakMiB(cmd.ProcessState), limit)
	if c.want == refused {
		b.target("seconds to refuse it", min(took, cpu).Seconds(), 2) // on a busy machine, the time that it ran
	}
}

// fields returns so many members of a JSON object, each after a comma.
func fields(count int) (text string) {
	for i := range count {
		text += fmt.Sprintf(`,"k%d":1`, i)
	}
	return text
}

// parallel returns tasks of spec-kit, each of which waits for all those of the phase before.
func parallel(first, count int) (text string) {
	for i := range count {
		text += fmt.Sprintf("- [ ] T%03d [P] a\n", first+i)
	}
	return text
}

func worstCases() (all []worstCase) {
	add := func(name, file string, s shape, want string, argv ...string) *worstCase {
		all = append(all, worstCase{name: name, file: file, shape: s, argv: argv, want: want})
		return &all[len(all)-1]
	}
	full := func(head, piece, tail string) shape {
		return shape{head: head, piece: piece, tail: tail, size: largest - len(piece)}
	}
	times := func(count int, head, piece, tail string) shape {
		return shape{head: head, piece: piece, tail: tail, count: count}
	}

	list := func(name string, s shape, want string) {
		add("add: "+name, "list.md", s, want, "todo", "add", "--from", "-")
	}
	list("short lines", full("", "a§\n", ""), refused)
	list("a million short lines", times(999_000, "", "a§\n", ""), refused)
	list("a million blank lines", times(999_000, "- [-] a\n", "\n", ""), taken)
	list("one line", full("", "a ", ""), refused)
	list("one line of UTF-16", full("\xff\xfe", "\x87\x65", ""), refused)
	list("a million lines under one item", times(999_000, "- a\n", "  b\n", ""), refused)
	list("headings", times(199_000, "- [ ] a\n", "## Step §\n", ""), refused)
	list("prerequisites in words", full("- [ ] T001 a\n  - ", "(after b) ", ""), refused)

	source := func(name, file string, s shape, want string) *worstCase {
		return add("import: "+name, file, s, want, "import", file, "--goal-id", "new")
	}
	source("prose around a list", "p.md", full("- [ ] a\n", "Paragraph § says"+strings.Repeat(" a few words", 20)+".\n", ""), taken)
	const contract = "goal: {objective: x}\n"
	source("a flat YAML list", "c.yaml", full(contract+"todos:\n", "- a\n", ""), refused)
	source("a flat YAML list on one line", "c.yaml", full(contract+"todos: [", "a,", "]"), refused)
	source("the longest YAML list that is parsed", "c.yaml", times(100_000, contract+"notes: [", "a,", "]"), taken)
	source("blank lines in YAML", "c.yaml", full(contract, "\n", ""), refused)
	source("deep YAML", "c.yaml", full(contract+"a: ", "[", ""), refused)
	source("YAML keys", "c.yaml", times(45_000, contract, "k§: a\n", ""), refused)
	source("YAML gates", "c.yaml", times(45_000, contract+"gates:\n", "- q§\n", ""), refused)
	source("the most gates", "c.yaml", times(24_000, contract+"gates:\n", "- q§\n", ""), taken).bulk = true
	source("the most keys", "c.yaml", times(9000, contract, "k§: a\n", ""), taken)
	source("the most comments", "i.jsonl", times(100, "", `{"id":"a§","title":"a","comments":[`+strings.Repeat("1,", 480)+"1]}\n", ""), taken)
	source("issues with many comments", "i.jsonl", shape{size: 16 * mib, piece: `{"id":"a§","title":"a","comments":[` +
		strings.Repeat(`{"author":"alice","created_at":"2030-01-01T00:00:00Z","text":"I measured case § again, and it takes as long as it did before the change."},`, 50) + "1]}\n"}, taken)
	source("the most unknown fields", "i.jsonl", times(2000, "", `{"id":"a§","title":"a"`+fields(100)+"}\n", ""), taken)
	source("the most links", "tasks.md", times(1, "## Phase 1\n"+parallel(1, 440)+"## Phase 2\n"+parallel(441, 440), "\n", ""), taken)
	source("long texts", "p.md", full("", "- [ ] § "+strings.Repeat("a few words ", 5000)+"\n", ""), taken)
	list("long texts", shape{piece: "- [ ] § " + strings.Repeat("a few words ", 5000) + "\n", size: 60 * mib}, taken)
	source("a flat JSON list", "t.json", full("[", "1,", "1]"), refused)
	source("deep JSON", "t.json", full(`{"a":`, "[", ""), refused)
	source("JSON keys", "t.json", full("{", `"§":1,`, `"tasks":[]}`), refused)
	source("Task Master's tasks", "t.json", full(`{"tasks":[`, `{"id":§,"title":"a"},`, "{}]}"), refused)
	source("a list of empty issues", "t.json", full("[", "{},", "{}]"), `"invalid_input"`)
	source("comments on one issue", "i.jsonl", full(`{"id":"a","title":"a","comments":[`, "1,", "1]}"), refused)
	source("comments on every issue", "i.jsonl", full("", `{"id":"a§","title":"a","comments":[`+strings.Repeat("1,", 400)+"1]}\n", ""), refused)
	source("lines that are no issues", "i.jsonl", full("", `{"_type":"a","n":§} `+"\n", ""), refused)
	source("one id", "i.jsonl", full(`{"title":"a","id":"`, "a ", `"}`), taken)
	const exportJSON, exportYAML = `{"loopx_export":1,"goals":[{"goal":{"schema":"1.0.0","id":"g","objective":"x"},`,
		"loopx_export: 1\ngoals:\n- private: false\n  goal:\n    schema: 1.0.0\n    id: g\n    objective: x\n"
	source("an export's empty moves", "e.json", full(exportJSON+`"history":[`, "{},", "{}]}]}"), refused)
	source("a flat list in an export", "e.json", full(exportJSON+`"todos":[{"a":[`, "1,", "1]}]}]}"), refused)
	source("a long history", "e.yaml", times(200_000, exportYAML+"  history:\n", "  - commit: 3f9a2c1e\n    time: 2030-01-01T00:00:00Z\n    actor: alice\n    move: todo.update\n    summary: note §\n", ""), taken)
	add("import: the original's blank lines", "state.md", full("", "\n", ""), refused, "import", ".")
	add("import: the original's torn log", "goals/old/runs/index.jsonl", full("", "x\n", ""), refused, "import", ".")

	const most = 99_999
	source("100,000 boxes", "p.md", times(most, "", "- [ ] Measure case §\n", ""), taken).bulk = true
	source("100,000 steps", "p.md", times(most, "# Plan\n", "## Step §: Measure case §\nWrite the result down.\n", ""), taken).bulk = true
	source("100,000 todos of a contract", "c.yaml", times(most, contract+"todos:\n", "- id: t§\n  action: Measure case §\n  priority: P1\n  status: open\n", ""), taken).bulk = true
	source("100,000 stories", "prd.json", times(most, `{"userStories":[`, `{"id":"US-§","title":"Measure case §","passes":false,"size":3},`, `{"title":"End"}]}`), taken).bulk = true

	reply := func(name, file, selector, head, piece, tail, want string) {
		add("connector: "+name, file, shape{head: head, piece: piece, tail: tail, size: largestReply}, want, "connector", "sync").
			before = []string{"connector", "add", "c", "--file", file, "--value", "v=" + selector}
	}
	reply("four million rows", "t.csv", "sum(B)", "A,B\n", "x,1\n", "", taken)
	reply("one row", "t.csv", "sum(B)", "A,B\n", ",", "\n", "100,000 cells")
	reply("one cell", "t.csv", "count(B where A = x)", "A,B\n", "a ", ",1\n", taken)
	reply("short rows under a wide header", "t.csv", "count(B)", "A,B"+strings.Repeat(",c", 200)+"\n", "x,y\n", "", taken)
	reply("a flat JSON list", "t.json", "count(.)", "[", "1,", "1]", taken)
	reply("JSON keys", "t.json", "sum(*)", "{", `"key§":1000,`, `"":1}`, taken)
	reply("deep JSON", "t.json", "count(.)", "", "[", "", "not JSON")

	add("setup: a flat list", ".mcp.json", full(`{"a":[`, "1,", "1]}"), "more values than", "setup", "claude")
	add("setup: deep settings", ".mcp.json", full(`{"a":`, "[", ""), "levels of nesting", "setup", "claude")
	add("setup: the most keys", ".mcp.json", times(85_000, "{", `"key §": "and its value",`+"\n", `"":1}`), taken, "setup", "claude")
	add("setup: deep TOML", ".codex/config.toml", times(500_000, "a = ", "[", ""), "TOML", "setup", "codex")
	add("setup: a flat list in TOML", ".codex/config.toml", times(250_000, "[mcp_servers.other]\na = [", "1,", "1]\n"), taken, "setup", "codex")
	add("preset: blank lines", ".loopx/presets/p.yaml", full("", "\n", ""), "256 KiB", "preset", "start", "p")
	add("preset: a flat list", ".loopx/presets/p.yaml", times(130_000, "steps: [", "a,", "]"), "p.yaml:1", "preset", "start", "p")
	add("run file: blank lines", ".loopx/run.yaml", full("", "\n", ""), "64 KiB", "run")

	add("hook: a flat list", "in.json", full(`{"session_id":"s","background_tasks":[`, "1,", "1]}"), "", "hook", "stop", "--harness", "claude")
	add("hook: one text", "in.json", full(`{"session_id":"s","tool_input":"`, "a ", `"}`), "", "hook", "tool", "--harness", "claude")
	const hello = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}` +
		"\n" + `{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n"
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"todo_add","arguments":{"text":"a","after":[`
	add("mcp: a batch", "in.json", times(4_000_000, hello+"[", "1,", "1]\n"), "more values than", "mcp")
	add("mcp: the longest list", "in.json", times(25_000, hello+call, "{},", "{}]}}}\n"), `"id":1`, "mcp")
	add("mcp: many calls at once", "in.json", times(5000, hello, `{"jsonrpc":"2.0","id":§,"method":"ping"}`+"\n", ""), `"id":5000`, "mcp")

	agent := func(name string, s shape) {
		add("agent: "+name, "out.txt", s, `"turns":1`, "run", "--max-turns", "1", "--agent", "claude", "--", "sh", "-c", "cat out.txt")
	}
	agent("an event of many parts", shape{head: `{"type":"assistant","message":{"content":[`, piece: "{},", tail: "{}]}}\n", size: largestReply})
	agent("a text of many lines", shape{head: `{"type":"assistant","message":{"content":[{"type":"text","text":"`, piece: `a\n`, tail: `"}]}}` + "\n", size: largestReply})
	agent("short lines", shape{piece: "a\n", size: 2 * mib})
	agent("one line", full("", "a ", ""))
	add("check: short lines", "out.txt", full("", "a\n", ""), taken, "todo", "update", "--run", "cat out.txt").before = []string{"todo", "claim"}
	return all
}
