package relay

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
)

func TestEachAskerGetsItsOwnAnswer(t *testing.T) {
	l, err := Listen(t.TempDir(), "turn-", bytes.ToUpper)
	if err != nil {
		t.Fatal(err)
	}
	var askers sync.WaitGroup
	for _, question := range []string{"one", "two\nlines", "", strings.Repeat("long", 1<<16)} {
		askers.Go(func() {
			answer, err := Ask(t.Context(), l.Dir, []byte(question))
			if err != nil || string(answer) != strings.ToUpper(question) {
				t.Errorf("%.20q got %.20q, %v", question, answer, err)
			}
		})
	}
	askers.Wait()

	l.Close()
	if _, err := Ask(t.Context(), l.Dir, nil); !errors.Is(err, ErrAbsent) || Listening(l.Dir) {
		t.Errorf("after Close, a question gave %v", err)
	}
}

// An asker that is told ErrAbsent makes the move itself, so one that was heard must never be.
func TestAQuestionThatWasHeardIsNotAbsent(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	gone := make(chan struct{})
	l, err := Listen(t.TempDir(), "turn-", func([]byte) []byte {
		giveUp()
		<-gone
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	defer close(gone)
	if _, err := Ask(ctx, l.Dir, nil); !errors.Is(err, context.Canceled) || errors.Is(err, ErrAbsent) {
		t.Errorf("got %v", err)
	}
}
