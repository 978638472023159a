package proc

import (
	"sync"
	"sync/atomic"
	"time"
)

// Once this process is interrupted, what it has started must end within exitGrace of that. What
// is asked to end only later still gets leastGrace.
const (
	exitGrace  = 500 * time.Millisecond
	leastGrace = 100 * time.Millisecond
)

// exit is what stands between this process and its end.
var exit struct {
	interrupted atomic.Pointer[time.Time]

	mu sync.Mutex
	// delays counts those that are in force, and lifted is when the last one ended.
	delays int
	lifted time.Time
}

// DelayExit keeps an interrupt from ending this process until done is called. It is for work that
// must clean up or be seen through. Computing, waiting and writing to the store need none.
func DelayExit() (done func()) {
	exit.mu.Lock()
	defer exit.mu.Unlock()
	exit.delays++
	return sync.OnceFunc(func() {
		exit.mu.Lock()
		defer exit.mu.Unlock()
		exit.delays--
		exit.lifted = time.Now()
	})
}

// AwaitExit is for a process that was interrupted. It returns once no [DelayExit] has been in force for
// the time of patience. The caller must then end the process, in which any later DelayExit blocks.
func AwaitExit(patience time.Duration) {
	exit.interrupted.Store(new(time.Now()))
	for time.Sleep(patience); ; time.Sleep(10 * time.Millisecond) {
		exit.mu.Lock()
		if exit.delays == 0 && time.Since(exit.lifted) >= patience {
			return
		}
		exit.mu.Unlock()
	}
}

// graceIsOver reports whether a process that was asked to end is now to be killed.
func graceIsOver(asked time.Time, grace time.Duration) bool {
	if at := exit.interrupted.Load(); at != nil {
		grace = min(grace, max(at.Add(exitGrace).Sub(asked), leastGrace))
	}
	return time.Since(asked) > grace
}
