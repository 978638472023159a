package engine

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"loopx/internal/harness"
	"loopx/internal/proc/permit"
	"loopx/internal/proc/sandbox"
	"loopx/kernel"
)

// A command that an agent wrote in a sandbox, or had no permit to run, runs in one, whoever has it run,
// until the owner trusts it or allows all commands. Its pin says so, and names the harness. Any further
// lines of the pin name approved permits, and let the command out for as long as all of those stand.
const (
	pinSandboxed = "sandboxed "
	// UnknownSandbox stands for the harness of an agent that was only seen to be unable to write .git.
	UnknownSandbox = "unknown"
	// toldFile exists in a clone whose owner was told that this system's sandbox falls short.
	toldFile = "sandbox-told"

	ranSandboxed = "\n(This ran in a sandbox, to have no more rights than its author: with no network, and writing only in the working tree and " +
		"temporary directories, not in .git."
	// The notes follow the output of a stored command that has failed there, and that of a --run.
	sandboxedNote    = ranSandboxed + " The owner can lift that with `loopx trust`.)\n"
	sandboxedRunNote = ranSandboxed + ")\n"
)

// writtenAs returns how to pin a command that the call stores.
func (c *call) writtenAs(command kernel.Command) string {
	name := cmp.Or(c.request.Sandbox, c.deniedBy(command))
	if held := c.request.Held; name == "" && held != nil {
		if approvals := permit.Approvals(held.Permits, command.Run); len(approvals) > 0 {
			name = cmp.Or(held.Harness, UnknownSandbox) + "\n" + strings.Join(approvals, "\n")
		}
	}
	if name == "" || command.Author == kernel.Owner {
		return pinWritten
	}
	return pinSandboxed + name
}

// deniedBy returns the harness that would not let the request's maker run a command itself, or "".
func (c *call) deniedBy(command kernel.Command) string {
	if held := c.request.Held; held != nil && !permit.Covers(held.Permits, command.Run) {
		return cmp.Or(held.Harness, UnknownSandbox)
	}
	return ""
}

// sandboxOf returns the harness in whose sandbox a command was written, if loopx has to keep it in one.
func (g *Goal) sandboxOf(command kernel.Command) string {
	p := g.project
	pin, sandboxed := strings.CutPrefix(p.pinned(command), pinSandboxed)
	name, approvals, relies := strings.Cut(pin, "\n")
	if !sandboxed || p.CommandsAllowed() || harness.SandboxAround(p.Getenv) == name || relies && g.approves(strings.Split(approvals, "\n")) {
		return ""
	}
	return name
}

// approves reports whether the owner's yes to each of some permits stands.
func (g *Goal) approves(names []string) bool {
	err := g.Look(func(tx *kernel.Tx) error {
		tx.AllowedCommands(func(_ string, c *kernel.Command) {
			names = slices.DeleteFunc(names, func(name string) bool { return name == c.Run })
		})
		return nil
	})
	return err == nil && len(names) == 0
}

// Sandboxed reports whether a stored command is to run in a sandbox.
func (g *Goal) Sandboxed(command kernel.Command) bool { return g.sandboxOf(command) != "" }

func (p *Project) sandboxPolicy(name string) sandbox.Policy {
	policy := sandbox.Policy{
		Guarded:  []string{".git"},
		ReadOnly: append(p.Paths().Roots, p.repo.CommonDir, p.Getenv("HOME")),
		Cache:    p.repo.Path("sandbox-cache"),
	}
	if h := harness.Find(name); h != nil {
		policy.Guarded = append(policy.Guarded, h.Sandbox.Guarded...)
		if h.Sandbox.Program != nil {
			policy.Program = h.Sandbox.Program(policy.Cache)
		}
	}
	return policy
}

// SandboxShortfall says in what this system cannot hold the commands that were written in
// a harness's sandbox, or returns "".
func (p *Project) SandboxShortfall(name string) string {
	switch p.sandboxPolicy(name).Means(p.options.Env) {
	case sandbox.Nothing:
		return "This system gives loopx no sandbox, so the commands that a sandboxed agent stores, such as its checks, run with your rights."
	case sandbox.Landlock:
		return "This system gives loopx no user namespaces, so the commands that a sandboxed agent stores, such as its checks, can write .git, and by that gain your rights."
	}
	return ""
}

// SandboxNotice returns the shortfall for a harness, as a note, the first time that there is one in this clone.
func (p *Project) SandboxNotice(name string) (notes []string) {
	if _, err := os.Stat(p.repo.Path(toldFile)); err == nil || name == "" || p.CommandsAllowed() {
		return nil
	}
	text := p.SandboxShortfall(name)
	if text == "" {
		return nil
	}
	_ = p.repo.WriteLocal(p.repo.Path(toldFile), []byte(text+"\n"), false) // failing that, it is told again
	return []string{text}
}

// SandboxNoticeFor is [Project.SandboxNotice] for a command that is about to run.
func (g *Goal) SandboxNoticeFor(command kernel.Command) []string {
	return g.project.SandboxNotice(g.sandboxOf(command))
}

// ToldShortfall returns what [Project.SandboxNotice] has said in this clone, or "".
func (p *Project) ToldShortfall() string {
	text, _ := os.ReadFile(p.repo.Path(toldFile)) // absent as a rule
	return strings.TrimSpace(string(text))
}

// refusesCommands reports whether a request may bring no command of an agent's, nor have one run.
func (p *Project) refusesCommands(r Request) bool {
	return (r.Confined || p.options.Confined) && (!r.Contained || p.sandboxPolicy(r.Sandbox).Means(p.options.Env) < sandbox.Program)
}

// callerSandbox returns the harness in whose sandbox a request was made, as the request or this process shows it.
func (p *Project) callerSandbox(r Request) string {
	name := cmp.Or(r.Sandbox, p.options.Sandbox, harness.SandboxAround(p.Getenv))
	if name != "" && !harness.Known(name) {
		return UnknownSandbox
	}
	return name
}
