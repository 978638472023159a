package dashboard

import (
	"net/http"
	"testing"
)

func TestAWeakenedCheckNeedsTheOwnerOfACompleteGoal(t *testing.T) {
	t.Parallel()
	s := project(t)
	s.Write("t/check.sh", "false\n")
	s.Git("add", "-A")
	s.Git("commit", "-qm", "Start")
	s.OK("todo", "edit", "pay", "--verify", "sh t/check.sh")
	s.As("bot").OK("todo", "claim", "pay")
	s.Write("t/check.sh", "true\n")
	s.Write("<b>.txt", "new\n")
	s.Git("add", "-A")
	s.Git("commit", "-qm", "Work")
	s.As("bot").OK("todo", "complete", "--no-follow-up")
	s.OK("goal", "complete")
	d := serve(t, s)
	goal := d.goal()

	shows(t, d.get("/"), "1 thing", "Weakened check", "Complete, with doubts", "1 of these doubtful")
	shows(t, d.get(goal), "Let it stand", ">Revert<", ">- false<", "1 todo is doubtful")
	shows(t, d.get(goal+"/todos/pay"), "Let it stand", "Changed files", "&lt;b&gt;.txt", "passes by the changes to these files alone")

	d.post(http.StatusOK, "accept", "todo", "pay")
	shows(t, d.get("/"), "Nothing needs you")
	s.Git("revert", "--no-edit", "HEAD")
	shows(t, d.get(goal+"/todos/pay"), "You let it stand", "Reverted by hand")
	shows(t, d.get(goal), "was reverted by hand")
}
