package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// interrupts times how long commands take to end after Ctrl-C. It is part of the suite "inputs".
func interrupts(b *bench) {
	dir := b.goal(3)
	// begin starts a command whose standard input stays open, and gives it time to come to what it is about.
	begin := func(argv ...string) *exec.Cmd {
		cmd := b.command(dir, append([]string{"loopx"}, argv...)...)
		must(cmd.StdinPipe())
		check(cmd.Start())
		time.Sleep(1500 * time.Millisecond)
		return cmd
	}
	end := func(name string, cmd *exec.Cmd) {
		start := time.Now()
		check(cmd.Process.Signal(os.Interrupt))
		_ = cmd.Wait() // it exits 1, as a rule
		b.target(fmt.Sprintf("seconds to end %s (exit %d)", name, cmd.ProcessState.ExitCode()), time.Since(start).Seconds(), 1)
	}
	list := filepath.Join(b.dir, "list.md")
	shape{piece: "- [ ] Measure case §\n", count: 99_000}.write(list)
	end("a large import", begin("import", list, "--goal-id", "large", "--dry-run"))
	end("a read of standard input", begin("todo", "add", "--from", "-"))
	end("a hook", begin("hook", "stop", "--harness", "claude"))
	end("the MCP server", begin("mcp"))
	end("the dashboard", begin("dashboard", "--no-open", "--port", "0"))
	const stubborn = `trap "" TERM; sleep 60`
	end("a run", begin("run", "--", "sleep", "60"))
	end("a run whose agent ignores TERM", begin("run", "--", "sh", "-c", stubborn))
	b.run(dir, "loopx", "todo", "claim")
	end("a check that ignores TERM", begin("todo", "complete", "--run", stubborn))

	silent := must(net.Listen("tcp", "127.0.0.1:0")) // it takes connections, and never answers
	defer silent.Close()
	address := "http://" + silent.Addr().String() + "/state"
	b.run(dir, "loopx", "connector", "add", "silent", "--url", address, "--value", "v=total")
	end("a connector's request", begin("connector", "sync"))
	remote := must(os.MkdirTemp(b.dir, "remote-"))
	b.run(remote, "git", "init", "-q", "--bare")
	b.run(dir, "git", "remote", "add", "origin", remote)
	b.run(dir, "loopx", "share", "--yes")
	check(os.WriteFile(filepath.Join(remote, "hooks", "pre-receive"), []byte("#!/bin/sh\nsleep 60\n"), 0o755))
	pusher := begin("todo", "add", "First")
	end("a wait for the lock", begin("todo", "add", "Second"))
	end("a push", pusher)
}
