package redact

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func paths() Paths {
	return Paths{Roots: []string{"/home/al/app/.trees/one", "/home/al/app/", "/srv"}, Home: "/home/al"}
}

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"/home/al/app/a.go:12: bad":           "a.go:12: bad",
		"/home/al/app/.trees/one/.env":        ".env",
		"in /home/al/app, or /home/al/app/":   "in ., or ./",
		"/home/al/app2/x /home/al/app.bak":    "~/app2/x ~/app.bak",
		"It is in /home/al.":                  "It is in ~.",
		"PATH=/home/al/bin:/home/al/go/bin":   "PATH=~/bin:~/go/bin",
		`["/home/al/a","x\n/home/al/app//b"]`: `["~/a","x\nb"]`,
		"见/home/al/app/文档.md和/home/al/b":      "见文档.md和~/b",
		"file:///home/al/app/a file:///srv":   "a .",
		"cc -I/home/al/inc **/home/al/x**":    "cc -I~/inc **~/x**",

		"/home/alice/x /mnt/home/al/x ./home/al ${X}/srv/x **/srv/x":    "",
		"https://h.test/home/al/x http://h:80/srv http://[::1]/srv/x/y": "",
	} {
		if want == "" {
			want = text
		}
		if got := paths().Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
	for _, p := range []Paths{{}, {Roots: []string{"/", ""}, Home: "/"}} {
		if text := "ls / /etc"; p.Text(text) != text || p.Command(text) != text {
			t.Errorf("%+v rewrote %q", p, text)
		}
	}
}

func TestCommandSpelling(t *testing.T) {
	for line, want := range map[string]string{
		"/home/al/app/check.sh /home/al/app":         "./check.sh .",
		`test -f "/home/al/app/a b" >/srv/log`:       `test -f "./a b" >./log`,
		"cd sub && cat /home/al/app/a":               `cd sub && cat "$LOOPX_ROOT"/a`,
		"make -C sub /home/al/app/a":                 `make -C sub "$LOOPX_ROOT"/a`,
		"docker run -v /home/al/app:/w x":            `docker run -v "$LOOPX_ROOT":/w x`,
		`cat /home/al/a "/home/al/b" '/home/al/c d'`: `cat ~/a "$HOME/b" "$HOME"'/c d'`,
		"x --in=/home/al/a '/home/al'":               `x --in="$HOME"/a "$HOME"`,

		`cat /home/alice "$X"/srv/a $(pwd)/srv https://h.test/srv`: "",
		"cat '/home/al/a":              "",
		"HOME=/tmp; cat /home/al/a":    "",
		"cat <<'END'\n/home/al/a\nEND": "",
	} {
		if want == "" {
			want = line
		}
		if got := paths().Command(line); got != want {
			t.Errorf("Command(%q) = %q, want %q", line, got, want)
		}
	}
}

// TestCommandKeepsItsMeaning runs both spellings of each line in a real shell.
// In the lines, § is the home directory and ¶ is the same with backslashes.
func TestCommandKeepsItsMeaning(t *testing.T) {
	for _, name := range []string{"al", "al b"} {
		home := filepath.Join(t.TempDir(), name)
		root := home + "/app"
		if err := errors.Join(os.MkdirAll(root+"/sub", 0o755), os.WriteFile(home+"/h", []byte("home\n"), 0o644),
			os.WriteFile(root+"/f", []byte("#!/bin/sh\necho root\n"), 0o755)); err != nil {
			t.Fatal(err)
		}
		sh := func(line string) string {
			cmd := exec.Command("sh", "-c", line)
			cmd.Dir, cmd.Env = root, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "LOOPX_ROOT=" + root}
			out, err := cmd.CombinedOutput()
			if err != nil {
				t.Errorf("%s: %v: %s", line, err, out)
			}
			return string(out)
		}
		p := Paths{Roots: []string{root}, Home: home}
		for _, line := range []string{
			`¶/app/f; cat ¶/app/f ¶/h; ls ¶/app`,
			`cat "§/app/f" '§/app/f' "§/h" '§/h' "§"/h '§'/app/f ¶"/h" ""¶/h`,
			`cd sub && cat ¶/app/f "§/app/f" '§/app/f'`,
			`(cd /; cat <¶/app/f) | cat - ¶/app/?`,
			`sh -c 'cd / && cat "§/app/f" "§/h"'`,
			`X=¶/app/f Y=a:¶/h; cd /; cat "$X"; echo "$Y"`,
			`echo "a $(cat "§/h" '§/app/f') §/h '§/h'" "` + "`cat '§/h'`" + `"`,
			`echo 'it is §/app, §/h' "\"§/h\"" "${NONE:-§/h}" ¶/app`,
			`PATH=¶/app:$PATH; f`,
			`ln -sf ¶/app/f sub/link; cat sub/link`,
			"cat ¶/h # it's there\ncat \\\n ¶/app/f",
			"cat - ¶/h <<END\nit's\nEND",
		} {
			line = strings.NewReplacer("§", home, "¶", strings.ReplaceAll(home, " ", `\ `)).Replace(line)
			got := p.Command(line)
			if strings.Contains(got, filepath.Dir(home)) || sh(got) != sh(line) || p.Command(got) != got {
				t.Errorf("%s\nbecame %s", line, got)
			}
		}
	}
}

func TestLocalPaths(t *testing.T) {
	for text, want := range map[string]string{
		"see /home/al/x and file:///Users/bo.b/y":                     "/home/al|/Users/bo.b",
		`C:\Users\Al B\x "d:\\Users\\bo\\y" C:/Users/cy/z`:            `C:\Users\Al B|d:\\Users\\bo|C:/Users/cy`,
		"/mnt/c/Users/al/x 在/home/小明/x":                               "/mnt/c/Users/al|/home/小明",
		"https://h.test/home/al/x src/home/page/x /home/ /home/index": "",
		"/home/$USER/x /Users/<name>/x /Users/Shared/x ~/home/a/b":    "",
	} {
		var got []string
		for _, f := range LocalPaths(text) {
			got = append(got, text[f.Start:f.End])
		}
		if strings.Join(got, "|") != want {
			t.Errorf("LocalPaths(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzPaths(f *testing.F) {
	f.Add(`cd "/home/al/app" && cat '/srv/a' $(ls /home/al) # C:\Users\al\x`)
	f.Fuzz(func(t *testing.T, text string) {
		LocalPaths(text)
		if got := paths().Text(text); len(got) > len(text) {
			t.Errorf("Text grew to %q", got)
		}
		_, balanced := lex(text)
		if _, still := lex(paths().Command(text)); still != balanced {
			t.Errorf("Command broke the quoting: %q", paths().Command(text))
		}
	})
}
