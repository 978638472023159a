package effect

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"loopx/internal/proc"
	"loopx/internal/text/words"
	"loopx/kernel"
)

const (
	// survivorPatience is short, since what a command leaves behind may be a daemon.
	survivorPatience = 2 * time.Second
	namedSurvivors   = 8
)

// survivors returns a refusal if anything that the effect started in this clone lives on.
func (r *run) survivors(ctx context.Context) (*kernel.Refusal, error) {
	seen, alive, err := r.trail().Await(ctx, min(r.Timeout, survivorPatience))
	if err != nil || !alive {
		return nil, err
	}
	return r.survivorRefusal(seen), nil
}

// survivorRefusal says what lives, as far as that was seen, and what to do about it.
func (r *run) survivorRefusal(seen []proc.Process) *kernel.Refusal {
	code, state := kernel.CodeEffectUnknown, "was begun"
	if failure := r.unreportedFailure(); failure != "" {
		code, state = kernel.CodeEffectFailed, "failed ("+failure+")"
	}
	if len(seen) == 0 {
		return kernel.Refuse(code, "lsof "+proc.Quote(string(r.trail())),
			"The effect %s %s, and a process that it started still lives, perhaps in another container. "+
				"It will not run again until that has ended. Wait for it or end it, and then repeat this.", r.Key, state)
	}
	var names, ids []string
	for _, p := range seen {
		names, ids = append(names, fmt.Sprintf("%s (pid %d)", words.Line(p.Name, 40), p.ID)), append(ids, strconv.Itoa(p.ID))
	}
	return kernel.Refuse(code, "ps -fp "+strings.Join(ids, ","),
		"The effect %s %s, and what it started still lives: %s. It will not run again until that has ended. Wait for it or end it with kill, and then repeat this.",
		r.Key, state, words.List(names, namedSurvivors))
}
