package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

func init() { suites["phone"] = phoneSuite }

// phoneSuite takes the time from the press of a button until a waiting run's agent has started, with a real ntfy server.
func phoneSuite(b *bench) {
	program := os.Getenv("LOOPX_TEST_NTFY")
	if program == "" {
		fmt.Println("skipped: LOOPX_TEST_NTFY names no ntfy server")
		return
	}
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	address, config := free.Addr().String(), filepath.Join(b.dir, "ntfy.yml")
	check(free.Close())
	check(os.WriteFile(config, nil, 0o600))
	server := b.command(b.dir, program, "serve", "--config", config, "--listen-http", address, "--visitor-request-limit-exempt-hosts", "127.0.0.1")
	check(server.Start())
	defer func() { check(server.Process.Kill()) }()
	topic := "http://" + address + "/bench"
	phone, err := http.Get(topic + "/json")
	for deadline := time.Now().Add(10 * time.Second); err != nil && time.Now().Before(deadline); phone, err = http.Get(topic + "/json") {
		time.Sleep(50 * time.Millisecond)
	}
	check(err)
	defer phone.Body.Close()

	dir := b.repo()
	b.run(dir, "loopx", "start-goal", "--goal-id", "bench", "--goal-text", "Run the suite")
	b.run(dir, "sh", "-ec", fmt.Sprintf(`loopx quota set --slots 1000000; loopx todo supersede todo_; loopx notify --ntfy %s
		for n in $(seq %d); do loopx todo add "Measure case $n" --todo-id t$n --verify true; loopx gate add "Go on?" --approval --blocks t$n; done`, topic, b.rounds))
	started := filepath.Join(b.dir, "started")
	run := b.command(dir, "loopx", "run", "--wait", "--keep-awake=false", "--", "touch", started)
	lines := bufio.NewScanner(must(run.StdoutPipe()))
	check(run.Start())

	var took []time.Duration
	for notices := json.NewDecoder(phone.Body); len(took) < b.rounds; {
		var notice struct{ Actions []struct{ URL, Body string } }
		if check(notices.Decode(&notice)); len(notice.Actions) == 0 {
			continue
		}
		time.Sleep(200*time.Millisecond + rand.N(500*time.Millisecond)) // the run waits, and is anywhere between two looks
		pressed := time.Now()
		posted, err := http.Post(notice.Actions[0].URL, "text/plain", strings.NewReader(notice.Actions[0].Body))
		check(err)
		check(posted.Body.Close())
		for lines.Scan() && !strings.Contains(lines.Text(), " complete t") {
			continue
		}
		took = append(took, must(os.Stat(started)).ModTime().Sub(pressed))
		check(os.Remove(started))
	}
	for lines.Scan() {
		continue
	}
	check(run.Wait())
	fmt.Printf("from a button to the agent's start: %d ms at the median\n", median(took).Milliseconds())
	b.target("seconds at worst", slices.Max(took).Seconds(), 2)
}
