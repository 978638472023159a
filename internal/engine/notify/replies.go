package notify

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/notify/ntfy"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// A reply is a random code and nothing else. Each stands for one answer to one gate as it was
// asked and shown, and only its hash is kept here. So a reply can be neither altered nor
// made from this clone's files, and reading all replies again changes nothing.

const (
	// via is how an answer is recorded that came this way.
	via = "ntfy"
	// buttonLife is how long a code is good. An open gate has had newer ones by then.
	buttonLife = 14 * 24 * time.Hour
)

// button is what a code stands for.
type button struct {
	Goal     string    `json:"goal"`
	Key      string    `json:"key"`
	Gate     string    `json:"gate"`
	Digest   string    `json:"digest"`
	Answer   string    `json:"answer"`
	IssuedAt time.Time `json:"issued_at"`
	// Stale says that the gate was settled or changed since. That is for good, even if it is changed back.
	Stale bool `json:"stale,omitempty"`
}

func hashOf(code string) string {
	sum := sha256.Sum256([]byte(code))
	return hex.EncodeToString(sum[:])
}

// issue returns a new code for an answer.
func (o *outbox) issue(d draft, answer string) string {
	code := rand.Text()
	o.Buttons[hashOf(code)] = &button{Goal: d.goal, Key: d.key, Gate: d.gate, Digest: d.digest, Answer: answer, IssuedAt: o.project.Now()}
	return code
}

// collect takes the replies that the server has kept.
func collect(ctx context.Context, p *engine.Project, t ntfy.Topic) error {
	return t.Replies().Poll(ctx, func(code string) error { return take(ctx, p, t, code) })
}

// take acts on a reply, and tells the phone what came of it. After an error, its code is still good.
func take(ctx context.Context, p *engine.Project, t ntfy.Topic, code string) error {
	hash := hashOf(strings.TrimSpace(code))
	if readOutbox(p).Buttons[hash] == nil {
		return nil
	}
	unlock, err := lock(ctx, p, "replies") // another listener has the same reply
	if err != nil {
		return err
	}
	defer unlock()
	o := readOutbox(p)
	b := o.Buttons[hash]
	if b == nil {
		return nil
	}
	told, err := o.answer(ctx, b)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // the answer may have let the run end
	err = withOutbox(ctx, p, func(o *outbox, _ Phone) error {
		delete(o.Buttons, hash)
		return nil
	})
	_ = t.Publish(ctx, told) // the answer stands without its receipt
	return err
}

// answer makes a button's move as the owner, and returns the receipt.
func (o *outbox) answer(ctx context.Context, b *button) (ntfy.Message, error) {
	p, err := o.project.OpenAsOwner()
	if err != nil {
		return ntfy.Message{}, err
	}
	defer p.Close()
	goals, err := p.Goals()
	i := slices.IndexFunc(goals, func(g *engine.Goal) bool { return g.ID() == b.Goal && !g.Stored().Private })
	if i < 0 {
		return ntfy.Message{Title: "loopx", Text: "Your answer changed nothing: its goal is gone."}, err
	}
	g, title := goals[i], words.Line(projectName(p)+" / "+b.Goal, 180)
	notTaken := func(why string) (ntfy.Message, error) {
		return ntfy.Message{Title: title + ": not answered", Text: fit("“" + words.Line(b.Answer, 200) + "” changed nothing. " + why), Priority: 4}, nil
	}
	e := o.Told[b.Goal][b.Key]
	if b.Stale || e == nil || p.Now().Sub(b.IssuedAt) > buttonLife {
		gate, err := view.ReadGate(ctx, g, b.Gate)
		if err == nil && gate.Status != kernel.Pending {
			return notTaken(strings.TrimSuffix(b.Gate+" is already "+string(gate.Status)+": "+words.Line(gate.Answer, 200), ": "))
		}
		return notTaken(b.Gate + " has changed since that notice. Answer the latest one.")
	}
	result, err := g.Apply(ctx, kernel.AnswerGate{Gate: b.Gate, Answer: b.Answer, Seen: b.Digest, Via: via, AskedAt: e.AskedAt})
	if err != nil {
		final := []kernel.Code{kernel.CodeGateChanged, kernel.CodeNotReady, kernel.CodeNotFound, kernel.CodeInvalid, kernel.CodeSchemaTooNew, engine.CodeUntrusted}
		if no := view.RefusedBy(err); slices.Contains(final, no.Code) {
			return notTaken(p.Paths().Text(no.Error))
		}
		return ntfy.Message{}, err
	}
	text := b.Gate + ": " + words.Line(b.Answer, 200)
	if result.Queued {
		text += "\nThe goal's remote is out of reach, so other machines do not have that yet."
	}
	return ntfy.Message{Title: title + ": answered", Text: fit(text), Priority: 2, Sequence: o.sequence(b.Goal, b.Gate)}, nil
}
