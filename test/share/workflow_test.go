package share

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"loopx/internal/testenv/e2e"
)

const workflowFile = "../../examples/github-actions/loopx.yml"

func needs(t *testing.T, programs ...string) {
	for _, name := range programs {
		if _, err := exec.LookPath(name); err != nil {
			t.Skipf("there is no %s", name)
		}
	}
}

func TestActionlintAcceptsTheWorkflow(t *testing.T) {
	needs(t, "actionlint")
	if output, err := exec.Command("actionlint", workflowFile).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// runJob runs the workflow's steps on a new machine, as a runner would, and gives what the failing one printed.
func runJob(s *server, vars *strings.Replacer) (failure string) {
	t := s.T
	var workflow struct {
		Env  map[string]string
		Jobs map[string]struct {
			Steps []struct {
				Uses, Run string
				Env       map[string]string
			}
		}
	}
	text, err := os.ReadFile(workflowFile)
	check(t, err)
	check(t, yaml.Unmarshal(text, &workflow))
	temp := t.TempDir()
	job := s.In(t.TempDir()).With("CI=true", "RUNNER_TEMP="+temp, "GITHUB_PATH="+temp+"/path")
	for _, step := range workflow.Jobs["work"].Steps {
		if strings.HasPrefix(step.Uses, "actions/checkout@") {
			job.Git("clone", "-q", s.url, ".")
			continue
		}
		added, _ := os.ReadFile(temp + "/path") // absent until a step writes it
		cmd := exec.Command("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
		cmd.Dir, cmd.Env = job.Dir, job.With("PATH="+strings.ReplaceAll(string(added), "\n", ":")+os.Getenv("PATH")).Env
		for _, env := range []map[string]string{workflow.Env, step.Env} {
			for name, value := range env {
				cmd.Env = append(cmd.Env, name+"="+vars.Replace(value))
			}
		}
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Sprintf("%v\n%s", err, output)
		}
	}
	return ""
}

// release packs the program as a release archive has it, and gives the repository variables that name that.
func release(t *testing.T) *strings.Replacer {
	dir := t.TempDir()
	check(t, os.MkdirAll(dir+"/loopx/bin", 0o755))
	check(t, os.Symlink(e2e.Binary, dir+"/loopx/bin/loopx"))
	archive := filepath.Join(dir, "loopx.tar.gz")
	check(t, exec.Command("sh", "-c", `tar -ch -C "$0" loopx | gzip -1 >"$1"`, dir, archive).Run())
	data, err := os.ReadFile(archive)
	check(t, err)
	return strings.NewReplacer("${{ github.token }}", "the-token", "${{ vars.LOOPX_ARCHIVE }}", "file://"+archive, "${{ vars.LOOPX_SHA256 }}", fmt.Sprintf("%x", sha256.Sum256(data)))
}

func TestTheWorkflowWorksAGoalFromJobToJob(t *testing.T) {
	needs(t, "bash", "curl", "jq", "make", "sha256sum")
	t.Parallel()
	s, vars := directory(t), release(t)
	owner := s.clone()
	// A todo takes four turns, and so two jobs.
	owner.Write("agent.sh", "#!/bin/sh\necho \"$GITHUB_TOKEN\" >>\"$LOOPX_TODO_ID.txt\"\n")
	owner.Write("Makefile", "test:\n\tls *.txt && test $$(($$(cat *.txt | grep -c the-token) % 4)) = 0\n")
	owner.Git("add", ".")
	owner.Git("commit", "-qm", "first")
	owner.Git("push", "-q", "origin", "main")
	owner.OK("start-goal", "--goal-id", "nightly", "--goal-text", "Keep it green")
	owner.OK("todo", "complete", owner.OK("todo", "list").Get("todos.0.todo_id"), "--evidence", "planned")
	owner.OK("goal", "edit", "--max-attempts", "5")
	owner.OK("share", "--yes")
	for _, id := range []string{"monday", "tuesday"} {
		owner.OK("todo", "add", "Work of "+id, "--todo-id", id, "--verify", "make test")
		equal(t, "the job's failure", runJob(s, vars), "")
		owner.Write(id+".fix", "")
		owner.Sh("commit; git push -q origin main")
		equal(t, "the job's failure", runJob(s, vars), "")
		owner.OK("sync")
		expect(t, owner.OK("todo", "show", id), "todo.status", "done")
	}
	mentions(t, s.Git("ls-tree", "--name-only", "loopx/nightly"), "monday.txt", "tuesday.txt", "tuesday.fix")
	expect(t, owner.OK("refresh-state"), "missing_commits.#", "2")
	owner.Git("fetch", "-q")
	expect(t, owner.OK("refresh-state"), "missing_commits", "")
	owner.OK("audit")

	owner.OK("todo", "add", "Work of wednesday", "--verify", "make test")
	s.Write("hooks/update", "#!/bin/sh\ncase $1 in refs/loopx/goals/*) ;; *) exit 1;; esac\n")
	mentions(t, runJob(s, vars), "was not pushed to origin")

	owner.OK("todo", "add", "Unlisted", "--verify", "make deploy")
	mentions(t, runJob(s, vars), "TRUSTED does not list", "make deploy")
}
