package app

import (
	"bufio"
	"context"
	"fmt"
	"strings"
)

// Asker returns a function that asks the person at the terminal. Without a terminal,
// or once interrupted, it asks nothing and every answer is empty.
func (a *State) Asker(ctx context.Context) func(question string) string {
	in := bufio.NewReader(a.In)
	return func(question string) string {
		if !a.Terminal || a.WantsJSON() || ctx.Err() != nil {
			return ""
		}
		fmt.Fprint(a.Err, question+" ")
		typed := make(chan string, 1)
		go func() {
			line, _ := in.ReadString('\n') // the end of input is an empty answer
			typed <- line
		}()
		select {
		case line := <-typed:
			return strings.TrimSpace(line)
		case <-ctx.Done():
			return ""
		}
	}
}

// Yes reports whether an answer is "y" or "yes", in any letter case.
func Yes(answer string) bool {
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}
