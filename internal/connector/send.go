package connector

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"

	"loopx/internal/engine"
	"loopx/internal/engine/effect"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Send writes a file to an outlet, at most once, after the owner has approved those
// very bytes going to that very place. The first call asks, and is refused.
func Send(ctx context.Context, g *engine.Goal, given, path string) (effect.Result, error) {
	g.CatchUp(ctx)
	c, l, _, err := open(g, given)
	if err != nil {
		return effect.Result{}, err
	}
	if !c.Outlet {
		return effect.Result{}, kernel.Refuse(kernel.CodeInvalid, "loopx connector add --help", "%s is read, and never written to. Add a connector with --outlet.", c.ID)
	}
	body, err := readFile(path)
	if err == nil && len(body) == 0 {
		err = errors.New("it is empty")
	}
	if err == nil {
		_, err = l.headers()
	}
	if err != nil {
		return effect.Result{}, kernel.Invalid("%s cannot be sent: %s.", words.Line(path, 200), err)
	}
	digest := sha256.Sum256(body)
	name := "send-" + c.ID + "-" + hash(append(digest[:], c.stored().Run...))[:10]
	return effect.Run(ctx, g, effect.Effect{
		Key: name, Gate: name, Question: "Send " + filepath.Base(path) + " through " + c.ID + "?",
		Action: fmt.Sprintf("send %d bytes with the SHA-256 %x to %s", len(body), digest, c.Source),
		Do: func(ctx context.Context) (string, error) {
			reply, failed := l.exchange(ctx, body)
			_ = keep(ctx, g, c, l, reply, failed) // whether it was sent matters more
			if missed, ok := errors.AsType[*miss](failed); ok {
				return "", errors.New(redact.Mask(missed.why))
			}
			return "sent", failed
		},
	})
}
