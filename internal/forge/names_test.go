package forge

import "testing"

func TestNames(t *testing.T) {
	widgets := Repo{"github.com", "acme", "widgets"}
	seven := Ref{widgets, 7}
	for _, text := range []string{
		"https://github.com/acme/widgets", "git@github.com:acme/widgets.git", "ssh://git@ssh.github.com:443/acme/widgets.git", "git://github.com/acme/widgets/",
		"git+ssh://git@GitHub.com/acme/widgets", "git+https://u:token@www.github.com/acme/widgets.git", "http://github.com/acme/widgets", "github.com/acme/widgets",
	} {
		if got, ok := ParseRepo(text); !ok || got != widgets {
			t.Errorf("%s: %+v", text, got)
		}
	}
	for text, want := range map[string]Ref{
		"7": {Number: 7}, "#7": {Number: 7}, "acme/widgets#7": {Repo{"", "acme", "widgets"}, 7},
		"https://github.com/acme/widgets/issues/7#issuecomment-1": seven, "github.com/acme/widgets/pull/7/files?w=1": seven,
		"https://github.com/acme/widgets/pulls/7": seven,
		"": {}, "0": {}, "-7": {}, "acme#7": {}, "acme/..#7": {}, "acme/widgets": {}, "https://github.com/acme/widgets/wiki/7": {},
	} {
		if got, err := ParseRef(text); got != want || (err == nil) != (want != Ref{}) {
			t.Errorf("%q: %+v, %v", text, got, err)
		}
	}
	for body, want := range map[string]bool{
		"Fixes #7.": true, "resolves: acme/widgets#7": true, "Closes https://github.com/acme/widgets/issues/7": true,
		"See #7": false, "Fixes #70": false, "fix 7 bugs": false, "Fixes other/repo#7": false,
	} {
		if (Pull{Ref: Ref{widgets, 8}, Body: body}).Closes(seven) != want {
			t.Errorf("%q closes the issue: want %t", body, want)
		}
	}
}
