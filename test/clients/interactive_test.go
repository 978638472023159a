package clients

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// manner is how a person uses one client, and how its agent reaches loopx.
type manner struct {
	args, env []string
	dialogs   map[string][]string
	// ready is on the screen once it takes a prompt.
	ready string
	// invoke starts a line that uses the skill, and clear starts a new conversation.
	invoke, clear string
	// offered is in the menu that invoke opens, once that has the skill or its command.
	offered string
	// interrupt has the keys that stop the agent.
	interrupt []string
	// load is what the model does to read the skill, if the client does not hand it over.
	load []step
	// server says that setup gives it the MCP server, and sandboxed that its shell cannot make moves.
	server, sandboxed bool
}

func mannerOf(client string) manner {
	const skill, command = "Work a long task as", "Work a task as"
	enter, escape := []string{"Enter"}, []string{"Escape"}
	return map[string]manner{
		"claude": {
			args:    []string{"--permission-mode", "acceptEdits", "--allowedTools", "Bash,mcp__loopx"},
			dialogs: map[string][]string{"Yes, I trust this folder": {"Down", "Enter"}, "Use this MCP server": {"Up", "Up", "Enter"}, "use this API key": {"Up", "Enter"}},
			ready:   "accept edits on", invoke: "/loopx", offered: skill, clear: "/clear", interrupt: escape, server: true,
		},
		"codex": {
			dialogs: map[string][]string{"Trust all and continue": {"Down", "Enter"}, "Use existing model": {"Down", "Enter"}, "Use current Git worktree": enter},
			ready:   "GPT-5.5", invoke: "$loopx", offered: skill, clear: "/new", interrupt: escape, server: true, sandboxed: true,
		},
		"gemini": {
			env:     []string{"GEMINI_CLI_TRUST_WORKSPACE=true"}, // its dialog restarts it
			args:    []string{"--allowed-tools", "run_shell_command,mcp_loopx_todo_claim"},
			dialogs: map[string][]string{"Allow once": enter},
			ready:   "Type your message", invoke: "/loopx", offered: skill, clear: "/clear", interrupt: escape, server: true,
		},
		"opencode": {
			ready: "Ask anything", invoke: "/loopx", offered: command, clear: "/new", interrupt: []string{"Escape", "Escape"},
			load: []step{tool("skill", object{"name": "loopx"})},
		},
		"pi": {
			ready: "(auto)", invoke: "/loopx", offered: command, clear: "/new", interrupt: escape,
			load: []step{tool("read", object{"path": ".agents/skills/loopx/SKILL.md"})},
		},
	}[client]
}

// move makes a move by the shell, or by the tool where the shell cannot.
func (m manner) move(command, tool string, args object) step {
	if m.sandboxed {
		return mcp(tool, args)
	}
	return shell("loopx " + command)
}

// plan starts a goal with three todos, and a fourth that waits for an answer.
func (m manner) plan() []step {
	steps := append(slices.Clone(m.load),
		m.move("start-goal --goal-id notes --goal-text 'Write the notes'", "start_goal", object{"goal_id": "notes", "goal_text": "Write the notes"}),
		m.move("todo claim", "todo_claim", object{}),
	)
	for _, id := range []string{"one", "two", "three", "send"} {
		check := "test -s " + id + ".txt"
		steps = append(steps, m.move("todo add Note --todo-id "+id+" --verify '"+check+"'", "todo_add", object{"text": "Note", "todo_id": id, "verify": check}))
	}
	return append(steps,
		m.move("gate add 'Send them to whom?' --gate-id whom --blocks send", "gate_add", object{"question": "Send them to whom?", "blocks": []string{"send"}}),
		m.move("todo complete", "todo_complete", object{}),
		say("It is planned."),
	)
}

const (
	claimed   = " is claimed for you"
	skillText = "so trust it over your memory"
	bystander = "only if the person asks you to"
)

var interrupted = regexp.MustCompile(`(?i)interrupted|aborted|request cancelled`)

func TestAPersonGivesATaskOnceAndTheClientWorksItToAGate(t *testing.T) {
	eachClient(t, func(t *testing.T, r *rig) {
		m := mannerOf(r.client)
		r.OK("setup", r.client)
		if !m.server { // a plugin itself sees to it that a second copy does nothing
			r.OK("setup", r.client, "--user")
		}
		r.Sh("commit")
		steps := m.plan()
		for _, id := range []string{"one", "two", "three"} {
			steps = append(steps, shell("echo "+id+" >"+id+".txt"), m.move("todo complete", "todo_complete", object{}), say("I wrote "+id+"."))
		}
		r.model.play(steps...)
		r.Env = append(r.Env, m.env...)
		term := r.open(m.dialogs, m.args...)
		term.see(m.ready)
		term.tmux("send-keys", "-l", m.invoke)
		term.see(m.offered)
		term.press("Space")
		term.enter("Write three notes")
		term.see("loopx: The loop waits")

		asked := r.model.requests()
		wantIn(t, asked[len(m.load)].talk, skillText, "Write three notes")
		talk := asked[len(asked)-1].talk
		for _, id := range []string{"one", "two", "three"} {
			want(t, r.OK("todo", "show", id), "todo.status", "done", "todo.changes.*.path", id+".txt")
			if n := strings.Count(talk, id+claimed); n != 1 {
				t.Errorf("the model was given %s %d times", id, n)
			}
		}
		if screen := term.screen(); len(asked) != len(steps) || strings.Contains(screen, "hook error") {
			t.Fatalf("%d requests for %d steps, or an error is shown:\n%s", len(asked), len(steps), screen)
		}
		want(t, r.OK("quota", "should-run"), "action", "ask", "quota.spent_slots", "4")

		// There is work again, and a new conversation about something else is told so and left alone.
		r.OK("gate", "answer", r.OK("gate", "list").Get("gates.0.gate_id"), "To Ann")
		r.model.play(say("It is a tree."), say("It is a bush."))
		term.enter(m.clear)
		term.until("a clear screen", func(screen string) bool {
			return !strings.Contains(screen, "I wrote three.") && strings.Contains(screen, m.ready)
		})
		term.enter("Name an oak")
		term.see("It is a tree.")
		term.enter("And a hazel")
		term.see("It is a bush.")
		asked = r.model.requests()[len(steps):]
		if talk = asked[1].talk; strings.Count(talk, bystander) != 1 || strings.Contains(talk, claimed) || !strings.Contains(talk, "And a hazel") {
			t.Fatalf("the other conversation is:\n%s", talk)
		}
		wantIn(t, asked[0].talk, bystander, "To Ann")
		want(t, r.OK("todo", "show", "send"), "todo.status", "open")

		// Once it is asked to work, its server, its shell and its stop hook are one worker.
		claim := shell("loopx todo claim")
		if m.server {
			claim = mcp("todo_claim", object{})
		}
		r.model.play(claim, shell("echo sent >send.txt; loopx refresh-state --json"), shell("touch waiting; sleep 600"))
		term.enter("Now go on with the goal")
		term.until("the long command", func(string) bool { return r.Sh("find . -name waiting") != "" })

		// An interrupt is no stop to go on from. The next message takes the loop up again.
		before := len(r.model.requests())
		r.model.play(say("I have begun."), m.move("todo complete --no-follow-up", "todo_complete", object{"no_follow_up": true}), say("They are sent."))
		term.press(m.interrupt...)
		term.until("the interrupt", interrupted.MatchString)
		term.enter("Do not wait for that")
		term.see("They are sent.")
		asked = r.model.requests()[before:]
		if talk = asked[0].talk; strings.Contains(talk, claimed) || !strings.Contains(talk, "Do not wait for that") {
			t.Fatalf("after the interrupt, the conversation is:\n%s", talk)
		}
		wantIn(t, asked[1].talk, `"in_hand":true`, "send"+claimed)
		want(t, r.OK("todo", "show", "send"), "todo.status", "done")
	})
}

func TestPiCompactsOnceBeforeItIsContinued(t *testing.T) {
	t.Parallel()
	r := newRig(t, "pi")
	r.OK("setup", "pi")
	r.Write(".pi/settings.json", `{"compaction":{"reserveTokens":127500,"keepRecentTokens":10}}`) // so at every stop
	r.OK("start-goal", "Write the notes", "--todo", "One", "--todo", "Two")
	r.model.play(shell("loopx todo claim; touch one; loopx todo complete"), say("I wrote one."), fail(http.StatusBadRequest, "{}"))
	term := r.open(nil)
	term.see(mannerOf("pi").ready)
	term.enter("Go on with the goal")
	term.see("Error: 400")
	asked := r.model.requests()
	talk := asked[len(asked)-1].talk
	wantIn(t, talk, "was compacted", claimed)
	if screen := term.screen(); strings.Count(talk, "Objective:") != 1 || strings.Contains(screen, "compaction failed") {
		t.Errorf("the brief came twice, or a compaction failed:\n%s\n%s", talk, screen)
	}
}

func TestTheSkillCanBeTypedWithoutAScreen(t *testing.T) {
	t.Parallel()
	for client, args := range map[string][]string{
		"gemini":   {"--allowed-tools", "run_shell_command,activate_skill", "-p", "/loopx Write it"},
		"opencode": {"run", "--command", "loopx", "Write it"},
		"pi":       {"-p", "/loopx Write it"},
	} {
		t.Run(client, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, client)
			r.OK("setup", client)
			r.OK("start-goal", "Write the notes", "--todo", "One", "--todo", "Two")
			turn := shell("loopx todo claim; mktemp -p .; loopx todo complete --no-follow-up")
			m := mannerOf(client)
			load := append(m.load, tool("activate_skill", object{"name": "loopx"}))[0] // Gemini CLI hands it over only on a screen
			r.model.play(load, turn, say("I wrote one."), turn, say("I wrote two."))
			r.Env = append(r.Env, m.env...)
			r.start(args...)
			wantIn(t, r.model.requests()[1].talk, skillText, "Write it", bystander)
			// A client that exits at its first stop leaves nothing claimed.
			if list := r.Run("todo", "list").Stdout; strings.Contains(list, "claimed") || !strings.Contains(list, "done,") {
				t.Error(list)
			}
		})
	}
}
