package main

import (
	"fmt"
	"log"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

func init() { suites["sync"] = shared }

// shared times a goal that is shared through git's smart HTTP server on loopback, and through a bare directory.
func shared(b *bench) {
	root := must(os.MkdirTemp(b.dir, "remotes-"))
	server := httptest.NewServer(&cgi.Handler{
		Path: filepath.Join(b.run(root, "git", "--exec-path"), "git-http-backend"),
		Env:  append([]string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=bench"}, b.env...),
	})
	defer server.Close()
	remote := func(prefix, name string) (url, dir string) {
		b.run(root, "git", "init", "-q", "--bare", name)
		return prefix + "/" + name, filepath.Join(root, name)
	}
	url, dir := remote(server.URL, "http.git")
	b.sharedClaim("HTTP", url, dir)
	url, dir = remote(root, "directory.git")
	b.sharedClaim("directory", url, dir)
	rates := map[int]float64{}
	for _, clones := range []int{2, 8, 32} {
		url, _ := remote(server.URL, fmt.Sprintf("fleet%d.git", clones))
		rates[clones] = b.fleet(url, clones)
	}
	b.target("moves a second, 2 clones / 32", rates[2]/rates[32], 2)
}

// sharedGoal makes a repository whose goal is shared through url.
func (b *bench) sharedGoal(url string, todos int) string {
	dir := b.goal(todos)
	b.run(dir, "loopx", "goal", "edit", "--max-turns", "100000")
	b.run(dir, "git", "remote", "add", "origin", url)
	b.run(dir, "loopx", "share", "--yes")
	return dir
}

// sharedClaim holds an uncontended claim to a push of one commit, and counts the pushes of a turn.
func (b *bench) sharedClaim(kind, url, remoteDir string) {
	goal, plain := b.sharedGoal(url, 100), b.repo()
	b.run(plain, "git", "push", "-q", url, "HEAD:refs/heads/main")
	edits := 0
	push := &trial{name: "git push, " + kind, dir: plain, argv: []string{"git", "push", "-q", url, "HEAD:refs/heads/main"}, before: func() {
		edits++
		check(os.WriteFile(filepath.Join(plain, "file0.txt"), fmt.Appendln(nil, edits), 0o644))
		b.run(plain, "git", "commit", "-qam", "more")
	}}
	claim := &trial{name: "shared claim, " + kind, dir: goal, argv: []string{"loopx", "todo", "claim"}, after: func() { b.writeBack(goal) }}
	b.race(push, claim)
	b.ratio(claim, push, 2)

	check(os.WriteFile(filepath.Join(remoteDir, "hooks", "post-receive"), []byte("#!/bin/sh\necho >>pushes\n"), 0o755))
	for _, argv := range [][]string{{"quota", "should-run"}, {"todo", "claim"}, {"todo", "update", "--note", "half-way"}, {"todo", "complete", "--run", "true"}, {"quota", "spend-slot"}} {
		b.run(goal, append([]string{"loopx"}, argv...)...)
	}
	b.target("pushes in a whole turn, "+kind, float64(len(must(os.ReadFile(filepath.Join(remoteDir, "pushes"))))), 3)
}

// fleet has clones claim and complete todos of one goal as fast as they can, and returns how many moves land in a second.
func (b *bench) fleet(url string, clones int) float64 {
	b.sharedGoal(url, 1000)
	dirs := make([]string, clones)
	for i := range dirs {
		dirs[i] = must(os.MkdirTemp(b.dir, "clone-"))
		b.run(dirs[i], "git", "init", "-q")
		b.run(dirs[i], "git", "remote", "add", "origin", url)
		b.run(dirs[i], "loopx", "connect")
	}
	span := time.Duration(b.rounds) * time.Second / 6
	end := time.Now().Add(span)
	var moves, movers atomic.Int64
	var all sync.WaitGroup
	for i, dir := range dirs {
		all.Go(func() {
			steps := [][]string{{"claim"}, {"complete", "--evidence", "measured"}}
			for n := 0; time.Now().Before(end); n++ {
				output, err := b.command(dir, append([]string{"loopx", "--agent-id", fmt.Sprint("agent", i), "todo"}, steps[n%2]...)...).CombinedOutput()
				if !time.Now().Before(end) {
					return // a move that was under way at the end is not counted, however it ended
				}
				if err != nil {
					log.Panicf("%q: %v\n%s", steps[n%2], err, output)
				}
				if moves.Add(1); n == 0 {
					movers.Add(1)
				}
			}
		})
	}
	all.Wait()
	rate := float64(moves.Load()) / span.Seconds()
	fmt.Printf("%-52s %8.2f moves a second, by %d of them in %s\n", fmt.Sprintf("%d clones on one goal, HTTP", clones), rate, movers.Load(), span)
	return rate
}
