package dashboard

import (
	"strings"
	"testing"

	"loopx/internal/engine/proof"
	"loopx/kernel"
)

func TestWordsForAPage(t *testing.T) {
	for want, got := range map[string]string{
		"140,500": reading("140500.20888888888"), "1,000,000": reading("1e+06"), "0.333333": reading("0.3333333333"), "1.10": reading("1.10"), "2026": reading("2026"),
		"a awaits review by someone other than owner.": withoutAdvice("a awaits review by someone other than owner, with `loopx todo review a --accept`."),
		"Goal g is complete.":                          withoutAdvice("Goal g is complete. The owner can take it up with `loopx goal resume`."),
		"a is blocked (rm --force failed. Twice).":     withoutAdvice("a is blocked (rm --force failed. Twice)."),
		"Which?": headingOf("Which?\nThis\nor that").Head, "This\nor that": headingOf("Which?\nThis\nor that").Rest,
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestADiffIsReadWhateverItsLinesLookLike(t *testing.T) {
	const patch = `diff --git "a/\303\251 b/x" "b/\303\251 b/x"
old mode 100644
new mode 100755
--- "a/\303\251 b/x"
+++ "b/\303\251 b/x"
@@ -7,3 +7,3 @@ func pay() {
 diff --git a/x b/x
--- total is 10 é
+++ total is 12 è
\ No newline at end of file
`
	d := newDiff(proof.Diff{Files: []proof.File{{Path: "é b/x"}, {Path: "x_test.go"}}, Patch: patch}, &kernel.Todo{Change: &kernel.Change{}}, nil)
	var got []string
	for _, l := range d.Files[1].Lines {
		got = append(got, l.Class+"|"+l.Head+"|"+l.Changed)
	}
	const want = `gap| func pay() {|, |  diff --git a/x b/x|, removed|- -- total is 10 é|, added|+ ++ total is 12 è|, aside|\  No newline at end of file|`
	if strings.Join(got, ", ") != want || d.Files[0].Mark == "" || d.Files[1].Mode == "" || d.Files[1].Lines[3].N != 8 {
		t.Errorf("it is read as %q, in %+v", got, d.Files)
	}
	old, now := diffLine{Head: "- backups: daily, é"}, diffLine{Head: "+ backups: weekly, é"}
	if markChange(&old, &now); old.Changed != "daily" || now.Changed != "weekly" {
		t.Errorf("%q and %q are marked", old.Changed, now.Changed)
	}
}
