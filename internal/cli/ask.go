package cli

import (
	"bufio"
	"context"
	"fmt"
	"strings"
)

// asker gives a function that asks the person at the terminal. Without a terminal,
// or once interrupted, it asks nothing and every answer is empty.
func (a *app) asker(ctx context.Context) func(question string) string {
	in := bufio.NewReader(a.in)
	return func(question string) string {
		if !a.terminal || a.wantsJSON() || ctx.Err() != nil {
			return ""
		}
		fmt.Fprint(a.err, question+" ")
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

func yes(answer string) bool {
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}
