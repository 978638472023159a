package view

import (
	"testing"

	"loopx/internal/engine"
)

func TestAnAnswerIsOneObjectWithOKFirst(t *testing.T) {
	for want, value := range map[string]any{
		`{"ok":false}`: struct{}{},
		`{"ok":false,"error_code":"failed","error":"a <b>\n","hint":""}`: Refused{Code: engine.CodeFailed, Error: "a <b>\n"},
	} {
		if got, err := AnswerJSON(false, value); err != nil || string(got) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
	if got, err := AnswerJSON(true, []int{1}); err == nil {
		t.Errorf("a list gave %s", got)
	}
}
