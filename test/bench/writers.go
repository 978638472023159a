package main

import (
	"fmt"
	"strconv"
	"sync"
	"time"
)

func init() { suites["writers"] = writers }

// writers shares a number of moves among processes that write one goal at once.
// Any error ends the run, and every move must be a commit.
func writers(b *bench) {
	const moves = 640
	rates := map[int]float64{}
	for _, count := range []int{1, 16, 64} {
		dir := b.goal(1000)
		commits := func() int {
			return must(strconv.Atoi(b.run(dir, "git", "rev-list", "--count", "refs/loopx/goals/bench")))
		}
		before, start := commits(), time.Now()
		var all sync.WaitGroup
		for writer := range count {
			all.Go(func() {
				for move := range moves / count {
					b.run(dir, "loopx", "todo", "add", fmt.Sprintf("Move %d of writer %d", move, writer), "--agent-id", fmt.Sprint("writer", writer))
				}
			})
		}
		all.Wait()
		rates[count] = moves / time.Since(start).Seconds()
		fmt.Printf("%-52s %8.1f moves a second\n", fmt.Sprint("todo add, writers: ", count), rates[count])
		b.target("moves lost", float64(before+moves-commits()), 0)
	}
	b.target("rate of 1 writer / rate of 64", rates[1]/rates[64], 1)
}
