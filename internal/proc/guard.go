package proc

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// guardWord is the first argument of a program that is started to do a guard's work.
const guardWord = "__end-abandoned"

// A Guard ends what is on this process's leashes if it dies. It is a shell that sleeps on
// a pipe. If that closes without a word, it starts this program, which must call [ActAsGuard].
type Guard struct {
	cmd  *exec.Cmd
	pipe *os.File
}

// StartGuard guards the leashes in dir. The guard holds lock until it is through.
func StartGuard(dir string, env []string, lock Lock) (*Guard, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd := exec.Command("/bin/sh", "-c", `read -r _ || exec "$@"`, "sh", self, guardWord, dir, strconv.Itoa(os.Getpid()))
	cmd.Stdin, cmd.Env = theirs, env
	cmd.ExtraFiles = []*os.File{lock.File}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	return &Guard{cmd, ours}, nil
}

// Dismiss ends the guard, which does nothing more.
func (g *Guard) Dismiss() {
	_, _ = g.pipe.WriteString("\n") // a guard that has gone needs no word
	_ = g.pipe.Close()
	_ = g.cmd.Wait()
}

// ActAsGuard does a guard's work if a program's arguments ask for that, and reports whether they did.
func ActAsGuard(args []string) bool {
	if len(args) != 3 || args[0] != guardWord {
		return false
	}
	holder, _ := strconv.Atoi(args[2])
	// A process that dies closes its files a moment before it is dead.
	for deadline := time.Now().Add(leashGrace); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if _, alive := lookUp(holder); !alive {
			break
		}
	}
	endAbandoned(args[1], holder)
	return true
}
