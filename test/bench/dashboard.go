package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/cookiejar"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

func init() { suites["dashboard"] = dashboard }

// site is a running dashboard of one project, and a client that is signed in to it.
type site struct {
	dir, origin, goal string
	process           *os.Process
	client            *http.Client
}

// dashboard times a goal's page straight after a move, how soon a page is told of a
// move, and the CPU that a server uses while nothing happens.
func dashboard(b *bench) {
	small, large := b.site(10), b.site(10_000)
	defer small.stop()
	defer large.stop()
	var at10, at10k []time.Duration
	for range b.rounds {
		at10, at10k = append(at10, b.pageAfterMove(small)), append(at10k, b.pageAfterMove(large))
	}
	median := func(name string, times []time.Duration) *trial {
		slices.Sort(times)
		t := &trial{name: name, median: times[len(times)/2]}
		fmt.Printf("%-52s %8.2f ms\n", name, t.median.Seconds()*1000)
		return t
	}
	b.ratio(median("goal page, 10,000", at10k), median("goal page, 10", at10), 3)

	idle := large.idle()
	stream, err := large.client.Get(large.origin + "/events")
	check(err)
	defer stream.Body.Close()
	events := bufio.NewScanner(stream.Body)
	next := func() {
		for events.Scan() {
			if strings.HasPrefix(events.Text(), "data:") {
				return
			}
		}
	}
	next()
	var slowest time.Duration
	for range min(b.rounds, 20) {
		b.run(large.dir, "loopx", "message", "send", "Go on")
		moved := time.Now()
		next()
		large.get(large.goal)
		slowest = max(slowest, time.Since(moved))
	}
	b.target("seconds from a move to its fresh page, at worst", slowest.Seconds(), 1)
	if idle >= 0 {
		b.target("idle, % of a core", idle, 0.1)
		b.target("idle with a page in view, % of a core", large.idle(), 1)
	}
}

func (b *bench) site(todos int) site {
	s := site{dir: b.goal(todos), client: &http.Client{Jar: must(cookiejar.New(nil))}}
	for range 3 {
		b.run(s.dir, "loopx", "todo", "claim")
		b.run(s.dir, "loopx", "todo", "complete", "--run", "true")
		b.run(s.dir, "loopx", "quota", "spend-slot", "--cost", "0.25")
	}
	b.run(s.dir, "loopx", "gate", "add", "Which report?", "--non-blocking")
	cmd := b.command(s.dir, "loopx", "dashboard", "--no-open", "--port", "0")
	cmd.Env = append(slices.Clone(cmd.Env), "XDG_STATE_HOME="+s.dir+"-state") // so that it is a server of its own
	printed := must(cmd.StdoutPipe())
	check(cmd.Start())
	origin, token, _ := strings.Cut(strings.TrimSpace(must(bufio.NewReader(printed).ReadString('\n'))), "/?")
	s.process, s.origin = cmd.Process, origin
	s.goal = regexp.MustCompile(`/p/\w+/bench`).FindString(s.get("/?" + token))
	return s
}

func (s site) stop() {
	check(s.process.Kill())
	must(s.process.Wait())
}

func (s site) get(path string) string {
	response, err := s.client.Get(s.origin + path)
	check(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		log.Panicf("GET %s: %s", path, response.Status)
	}
	return string(must(io.ReadAll(response.Body)))
}

func (b *bench) pageAfterMove(s site) time.Duration {
	b.run(s.dir, "loopx", "message", "send", "Go on")
	start := time.Now()
	s.get(s.goal)
	return time.Since(start)
}

// idle gives the server's share of a core over ten quiet seconds, in percent. It is
// -1 on a system without Linux's /proc.
func (s site) idle() float64 {
	const span = 10 * time.Second
	ticks := func() int {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.process.Pid))
		if err != nil {
			return -1
		}
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		return must(strconv.Atoi(fields[11])) + must(strconv.Atoi(fields[12])) // user and system time
	}
	before := ticks()
	if before < 0 {
		return -1
	}
	time.Sleep(span)
	return float64(ticks()-before) / span.Seconds() // a tick is a hundredth of a second
}
