package forgetest

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"loopx/internal/forge"
	"loopx/internal/forge/github/standin"
	"loopx/internal/testenv"
)

type hub struct {
	remote
	server *standin.Server
	// last is the time of the latest deed. No two have the same second.
	last time.Time
}

// GitHub returns a repository on a new stand-in, with a real git remote behind it.
func GitHub(t *testing.T) Forge {
	const url = "https://github.com/acme/widgets.git"
	server, bare := standin.Start(t), testenv.Repo(t, testenv.Env(t), "--bare")
	h := &hub{server: server, remote: remote{t: t, url: url, env: server.Env(), settings: [][2]string{{"url." + bare + ".insteadOf", url}, {"protocol.https.allow", "never"}}}}
	h.start()
	server.Change(func(w *standin.World) {
		w.Remote, w.Merges = bare, true
		w.Associations[string(Owner)], w.Associations[string(Member)], w.Roles[string(Member)] = "OWNER", "COLLABORATOR", "write"
	})
	return h
}

func (h *hub) Hub() *standin.Server { return h.server }

// do changes the world, and notes when in the issue or pull request of that number.
func (h *hub) do(number int, change func(w *standin.World, now time.Time)) {
	h.server.Change(func(w *standin.World) {
		h.last = time.Unix(max(time.Now().Unix(), h.last.Unix()+1), 0)
		change(w, h.last)
		if i := w.Issues[number]; i != nil {
			i.Updated = h.last
		} else if p := w.Pulls[number]; p != nil {
			p.Updated = h.last
		}
	})
}

func (h *hub) OpenIssue(by Person, title, body string) (number int) {
	h.do(0, func(w *standin.World, now time.Time) {
		number = w.NextNumber()
		w.Issues[number] = &standin.Issue{Title: title, Body: body, Author: string(by), Created: now, Updated: now}
	})
	return number
}

func (h *hub) Label(issue int, label string) {
	h.do(issue, func(w *standin.World, now time.Time) {
		i := w.Issues[issue]
		i.Labels, i.Events = append(i.Labels, label), append(i.Events, standin.Event{Kind: "labeled", By: string(Owner), Label: label, At: now})
	})
}

func (h *hub) Unlabel(issue int, label string) {
	h.do(issue, func(w *standin.World, now time.Time) {
		i := w.Issues[issue]
		i.Labels = slices.DeleteFunc(i.Labels, func(name string) bool { return name == label })
		i.Events = append(i.Events, standin.Event{Kind: "unlabeled", By: string(Owner), Label: label, At: now})
	})
}

func (h *hub) EditIssue(by Person, issue int, body string) {
	h.do(issue, func(w *standin.World, now time.Time) {
		i := w.Issues[issue]
		i.Body, i.Edits = body, append(i.Edits, standin.Event{By: string(by), At: now})
	})
}

func (h *hub) Close(number int) {
	h.do(number, func(w *standin.World, _ time.Time) {
		if i := w.Issues[number]; i != nil {
			i.Closed = "completed"
		} else {
			w.Pulls[number].Closed = true
		}
	})
}

func (h *hub) Comment(by Person, number int, body string) {
	h.do(number, func(w *standin.World, _ time.Time) {
		comment := standin.Comment{By: string(by), Body: body}
		if i := w.Issues[number]; i != nil {
			i.Comments = append(i.Comments, comment)
		} else {
			w.Pulls[number].Comments = append(w.Pulls[number].Comments, comment)
		}
	})
}

func (h *hub) OpenPull(branch, title, body string) (number int) {
	h.do(0, func(w *standin.World, now time.Time) {
		number = w.NextNumber()
		w.Pulls[number] = &standin.Pull{Title: title, Body: body, Branch: branch, Author: string(Owner), Created: now, Updated: now}
	})
	return number
}

func (h *hub) Status(sha, context, state string) {
	h.server.Change(func(w *standin.World) {
		ci := w.CI[sha]
		ci.Statuses = append(slices.DeleteFunc(ci.Statuses, func(s standin.Status) bool { return s.Context == context }), standin.Status{Context: context, State: state})
		w.CI[sha] = ci
	})
}

func (h *hub) Review(by Person, pull int, kind Kind, body, onLine string) {
	if by == Owner && kind != Remark {
		h.t.Fatal("the author of a pull request can neither approve it nor request changes")
	}
	h.do(pull, func(w *standin.World, _ time.Time) {
		p, state := w.Pulls[pull], [...]string{RequestChanges: "CHANGES_REQUESTED", Approve: "APPROVED", Remark: "COMMENTED"}[kind]
		p.Reviews = append(p.Reviews, standin.Review{By: string(by), State: state, Commit: w.HeadOf(p), Body: body, OnLine: onLine})
	})
}

func (h *hub) Merge(pull int) {
	var head string
	h.server.Change(func(w *standin.World) { head = w.HeadOf(w.Pulls[pull]) })
	h.desk.Sh("git fetch -q origin && git checkout -q --detach origin/main && git merge -q --no-ff --no-edit " + head + " && git push -q origin HEAD:main")
	merge := h.desk.Git("rev-parse", "HEAD")
	h.do(pull, func(w *standin.World, _ time.Time) {
		p := w.Pulls[pull]
		p.Draft, p.Merged, p.Head, p.MergeCommit = false, true, head, merge
		owner, name, _ := strings.Cut(w.Name, "/")
		for number, i := range w.Issues {
			issue := forge.Ref{Repo: forge.Repo{Host: forge.PublicHost, Owner: owner, Name: name}, Number: number}
			if (forge.Pull{Ref: issue, Body: p.Body}).Closes(issue) {
				i.Closed = "completed"
			}
		}
	})
}

func (h *hub) Pulls() (pulls []Pull) {
	h.server.Change(func(w *standin.World) {
		for _, number := range slices.Sorted(maps.Keys(w.Pulls)) {
			p, state := w.Pulls[number], forge.PullOpen
			if p.Merged {
				state = forge.PullMerged
			} else if p.Closed {
				state = forge.PullClosed
			}
			pulls = append(pulls, Pull{number, p.Title, p.Body, p.Branch, w.HeadOf(p), state, p.Draft})
		}
	})
	return pulls
}
