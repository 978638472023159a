package standin

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

type object = map[string]any

// World is what the stand-in holds.
type World struct {
	// Name is owner/name. Requests for OldName are redirected.
	Name, OldName string
	Private       bool
	// Remote is a git repository that has the branches which Branches lacks.
	Remote   string
	Branches map[string]string
	Issues   map[int]*Issue
	Pulls    map[int]*Pull
	// CI is by commit.
	CI map[string]CI
	// Required and Ruled are the checks that protection and a ruleset demand.
	Required, Ruled []string
	// Associations says how replies call a login, if not MEMBER, and Roles what it may do, if not only read.
	Associations, Roles map[string]string
	// Merges has git work out whether a pull request is in conflict with main.
	Merges bool
	// Instead may answer a request; a zero reply leaves it to the stand-in.
	Instead func(r *http.Request) Reply
	// After is called when a request has had its effect, and is not yet answered.
	After func(r *http.Request)
}

// Issue is an issue. Closed is the reason, if it is closed.
type Issue struct {
	Title, Body, Author, Closed string
	Labels                      []string
	Comments                    []Comment
	// Events is its timeline, and Edits are those of its body, which only GraphQL tells of.
	Events, Edits    []Event
	Created, Updated time.Time
}

// Comment is an entry of a conversation.
type Comment struct{ By, Body string }

// Event is something that was done to an issue or a pull request.
type Event struct {
	Kind, By, Label string
	At              time.Time
}

// Pull is a pull request. Without a Head it follows its branch.
type Pull struct {
	Title, Body, Author, Branch, Head string
	// Fork is the owner of the fork that it comes from, and ForkName its name if that differs.
	Fork, ForkName string
	// Said is its mergeable_state, if that is not clean or dirty.
	Said                                       string
	Comments                                   []Comment
	Events                                     []Event
	Draft, Closed, Merged, Conflict, Computing bool
	MergeCommit                                string
	Labels                                     []string
	Reviews                                    []Review
	Created, Updated                           time.Time
}

// Review is a review, with at most one comment on a line.
type Review struct {
	By, State, Commit, Body, OnLine string
	// Resolved says that the comment's thread is.
	Resolved bool
}

// CI is all that was reported for a commit, the oldest first.
type CI struct {
	Runs     []Run
	Statuses []Status
	Flows    []Flow
}

// Run is a check run. Said is its conclusion, or its status while it has none.
// One with a Suite is a job of GitHub Actions.
type Run struct {
	Name, Said, Annotation string
	Suite                  int
}

// Status is a commit status.
type Status struct{ Context, State string }

// Flow is a workflow run.
type Flow struct {
	Name, Path, Event, Said string
	Suite                   int
}

func (w *World) sha(branch string) string {
	if sha := w.Branches[branch]; sha != "" || w.Remote == "" {
		return sha
	}
	if loose, err := os.ReadFile(filepath.Join(w.Remote, "refs", "heads", branch)); err == nil {
		return strings.TrimSpace(string(loose))
	}
	out, _ := w.git("rev-parse", "--verify", "--quiet", "refs/heads/"+branch).Output() // nothing, for a branch that is absent
	return strings.TrimSpace(string(out))
}

func (w *World) git(args ...string) *exec.Cmd {
	git := exec.Command("git", append([]string{"--git-dir", w.Remote}, args...)...)
	git.Env = []string{"GIT_CONFIG_NOSYSTEM=1"}
	return git
}

func (w *World) conflict(p *Pull) bool {
	return p.Conflict || w.Merges && !p.Merged && w.git("merge-tree", "--write-tree", "main", w.HeadOf(p)).Run() != nil
}

// HeadOf returns the commit that a pull request is at.
func (w *World) HeadOf(p *Pull) string {
	if p.Head != "" {
		return p.Head
	}
	return w.sha(p.Branch)
}

func (w *World) owner(p *Pull) string { return cmp.Or(p.Fork, strings.Split(w.Name, "/")[0]) }

type newPull struct {
	Title, Body, Head string
	HeadRepo          string `json:"head_repo"`
	Draft             bool
}

// NextNumber returns the number that a new issue or pull request gets.
func (w *World) NextNumber() int {
	return slices.Max(slices.AppendSeq(slices.AppendSeq([]int{0}, maps.Keys(w.Issues)), maps.Keys(w.Pulls))) + 1
}

func (w *World) create(n newPull) Reply {
	owner, branch, _ := strings.Cut(n.Head, ":")
	problem := ""
	if w.sha(branch) == "" {
		problem = "head is invalid"
	}
	for _, p := range w.Pulls {
		if p.Branch == branch && !p.Closed && !p.Merged {
			problem = "A pull request already exists for " + n.Head + "."
		}
	}
	if problem != "" {
		return Reply{Status: http.StatusUnprocessableEntity, Body: object{
			"message": "Validation Failed", "errors": []object{{"resource": "PullRequest", "code": "custom", "message": problem}},
		}}
	}
	number := w.NextNumber()
	_, fork, _ := strings.Cut(n.HeadRepo, "/")
	w.Pulls[number] = &Pull{Title: n.Title, Body: n.Body, Branch: branch, Draft: n.Draft, Fork: owner, ForkName: fork}
	return Reply{Status: http.StatusCreated, Body: w.pull(number, true)}
}

// find gives the object or listing at a path below the repository, or nil.
func (w *World) find(path string, query url.Values) any {
	parts := strings.Split(path+"///", "/")[1:]
	n, _ := strconv.Atoi(parts[1])
	branch, _ := url.PathUnescape(parts[1])
	issue, pull := w.Issues[n], w.Pulls[n]
	switch route := parts[0] + "/" + parts[2]; {
	case path == "":
		return w.repo(w.Name)
	case path == "/issues":
		return w.openIssues(query.Get("labels"))
	case path == "/pulls":
		return w.pulls(func(p *Pull) bool {
			state := map[bool]string{false: "open", true: "closed"}[p.Closed || p.Merged]
			return slices.Contains([]string{"all", state}, query.Get("state")) && slices.Contains([]string{"", w.owner(p) + ":" + p.Branch}, query.Get("head"))
		})
	case path == "/actions/runs":
		return w.flows(query.Get("head_sha"), query.Get("event"))
	case parts[0] == "actions" && parts[3] == "jobs":
		return w.jobs(parts[2])
	case route == "collaborators/permission":
		role := cmp.Or(w.Roles[parts[1]], "read")
		return object{"permission": strings.Replace(role, "triage", "read", 1), "role_name": role, "user": user(parts[1])}
	case route == "issues/" && (issue != nil || pull != nil):
		return w.issue(n)
	case route == "issues/comments" && issue != nil:
		return w.conversation(issue.Comments)
	case route == "issues/comments" && pull != nil:
		return w.conversation(pull.Comments)
	case route == "issues/timeline" && issue != nil:
		return w.timeline(n, issue.Events)
	case route == "issues/timeline" && pull != nil:
		return w.timeline(n, pull.Events)
	case route == "pulls/" && pull != nil:
		return w.pull(n, true)
	case route == "pulls/reviews" && pull != nil:
		return each(pull.Reviews, func(i int, r Review) object {
			return w.by(r.By, object{"id": i + 1, "state": r.State, "commit_id": r.Commit, "body": r.Body})
		})
	case route == "pulls/comments" && pull != nil:
		return w.lineComments(pull)
	case route == "commits/pulls":
		return w.pulls(func(p *Pull) bool { return w.HeadOf(p) == parts[1] })
	case route == "commits/check-runs":
		return w.runs(parts[1])
	case route == "commits/status":
		return w.statuses(parts[1])
	case route == "check-runs/annotations":
		return w.annotations(n)
	case route == "branches/":
		return object{"name": branch, "commit": object{"sha": w.sha(branch), "author": nil, "committer": nil}, "protection": object{
			"required_status_checks": object{"contexts": append([]string{}, w.Required...), "checks": []object{}},
		}}
	case parts[0] == "rules":
		checks := each(w.Ruled, func(_ int, name string) object { return object{"context": name} })
		return listing{items: []object{
			{"type": "code_scanning", "parameters": object{"code_scanning_tools": []object{}}},
			{"type": "required_status_checks", "parameters": object{"strict_required_status_checks_policy": false, "required_status_checks": checks.items}},
		}}
	}
	return nil
}

func each[T any](items []T, show func(i int, item T) object) listing {
	l := listing{items: []object{}}
	for i, item := range items {
		l.items = append(l.items, show(i, item))
	}
	return l
}

func (l listing) under(key string, around object) listing {
	l.key, l.around = key, around
	return l
}

func newestFirst(numbers ...int) []int {
	slices.SortFunc(numbers, func(a, b int) int { return b - a })
	return numbers
}

func (w *World) pulls(wanted func(p *Pull) bool) listing {
	numbers := slices.DeleteFunc(newestFirst(slices.Collect(maps.Keys(w.Pulls))...), func(n int) bool { return !wanted(w.Pulls[n]) })
	return each(numbers, func(_, n int) object { return w.pull(n, false) })
}

func (w *World) openIssues(label string) listing {
	l := each(newestFirst(slices.AppendSeq(slices.Collect(maps.Keys(w.Issues)), maps.Keys(w.Pulls))...), func(_, n int) object { return w.issue(n) })
	l.items = slices.DeleteFunc(l.items, func(issue object) bool {
		labelled := slices.ContainsFunc(issue["labels"].([]object), func(l object) bool { return strings.EqualFold(l["name"].(string), label) })
		return issue["state"] != "open" || label != "" && !labelled
	})
	return l
}

func (w *World) timeline(issue int, events []Event) listing {
	l := each(events, func(i int, e Event) object {
		shown := object{"id": i + 1, "event": e.Kind, "actor": user(e.By), "created_at": stamp(e.At)}
		if e.Label != "" {
			shown["label"] = object{"name": e.Label}
		}
		return shown
	})
	for _, n := range slices.Sorted(maps.Keys(w.Pulls)) {
		if strings.Contains(w.Pulls[n].Body, fmt.Sprintf("#%d", issue)) {
			when := stamp(time.Time{})
			l.items = append(l.items, object{"event": "cross-referenced", "created_at": when, "updated_at": when, "source": object{"type": "issue", "issue": w.issue(n)}})
		}
	}
	return l
}
