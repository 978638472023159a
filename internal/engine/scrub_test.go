package engine

import (
	"reflect"
	"strings"
	"testing"

	"loopx/internal/text/redact"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

var token = "ghp_" + strings.Repeat("a1B2", 9)

// eachText sets each string that a value can hold to text, alone, and calls try for it.
func eachText(v reflect.Value, path, text string, try func(path string)) {
	defer v.SetZero()
	switch v.Kind() {
	case reflect.String:
		v.SetString(text)
		try(path)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		eachText(v.Elem(), path, text, try)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		eachText(v.Index(0), path, text, try)
	case reflect.Map:
		if v.Type() == reflect.TypeFor[map[string]string]() {
			for _, entry := range []map[string]string{{"key": text}, {text: "value"}} {
				v.Set(reflect.ValueOf(entry))
				try(path)
			}
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() && field.Tag.Get("yaml") != "-" {
				eachText(v.Field(i), path+"."+field.Name, text, try)
			}
		}
	default:
	}
}

func TestNoFieldOfAnyMoveCarriesACredential(t *testing.T) {
	t.Parallel()
	tried := 0
	for _, zero := range kernel.Moves() {
		move := reflect.New(reflect.TypeOf(zero)).Elem()
		eachText(move, zero.Name(), "use "+token, func(path string) {
			tried++
			clean, err := scrub(move.Interface().(kernel.Move), redact.Paths{})
			if err != nil && (!kernel.IsRefusal(err, CodeSecret) || strings.Contains(err.Error(), token)) {
				t.Errorf("%s is refused with: %v", path, err)
			}
			if stored, _ := yamldoc.Encode(clean); strings.Contains(string(stored), token) {
				t.Errorf("%s lets it through", path)
			}
		})
	}
	if tried < 100 {
		t.Errorf("only %d fields were tried", tried)
	}
}

func TestScrubbingRefusesWhatHistoryCannotHold(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		move  kernel.Move
		code  kernel.Code
		words string
	}{
		{kernel.Remember{Text: strings.Repeat("x", kernel.MaxText+1)}, kernel.CodeTooLarge, "The text has 65537 bytes"},
		{&kernel.Remember{Text: "caf\xe9"}, kernel.CodeInvalid, "not UTF-8"},
		{kernel.Remember{Text: "a\x00b"}, kernel.CodeInvalid, "not UTF-8"},
		{kernel.AddTodos{Todos: []kernel.NewTodo{{Text: "A"}, {Text: token}}}, CodeSecret, "The text of item 2"},
	} {
		if _, err := scrub(c.move, redact.Paths{}); !kernel.IsRefusal(err, c.code) || !strings.Contains(err.Error(), c.words) {
			t.Errorf("got %v, want %s with %q", err, c.code, c.words)
		}
	}
}

func TestLocalPathsAndPrintedSecretsStayOutOfHistory(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	owner, alice := r.start(todos("a")), r.as("alice")
	home := owner.project.Getenv("HOME")
	r.write("sub/script", "echo "+token)
	move := kernel.AddTodos{Todos: []kernel.NewTodo{{ID: "b", Text: "Read " + r.dir + "/sub/script and " + home + "/notes", Verify: "cd sub && sh " + r.dir + "/sub/script"}}}
	owner.do(move)
	equal(t, "the text", owner.todo("b").Text, "Read sub/script and ~/notes")
	equal(t, "the caller's move is as it was", strings.Contains(move.Todos[0].Text, r.dir), true)

	alice.do(kernel.Claim{Todo: "b"})
	head := alice.head()
	for _, request := range []Request{{Runs: []string{"touch ran # " + token}}, {OpID: token}} {
		request.Move = kernel.Update{}
		equal(t, "a request with a credential", code(alice.Do(t.Context(), request)), CodeSecret)
	}
	equal(t, "nothing ran or was written", []any{r.ran(), alice.head()}, []any{false, head})
	_, err := alice.Do(t.Context(), Request{Move: kernel.Complete{}, PrivateNote: "only here"})
	check(t, err) // so the command still finds its script
	kept, _, err := alice.PrivateEntries("b", 0)
	check(t, err)
	equal(t, "what is kept privately", []string{kept[0].Text, kept[1].Text}, []string{redact.Mask(token + "\n"), "only here"})
	history := r.git("log", "--patch", "refs/loopx/goals/g")
	for _, text := range []string{r.dir, home, token, "only here"} {
		equal(t, "history has "+text, strings.Contains(history, text), false)
	}
}
