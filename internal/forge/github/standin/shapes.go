package standin

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"
)

func user(login string) object {
	if strings.HasSuffix(login, "[bot]") {
		return object{"login": login, "type": "Bot"}
	}
	return object{"login": login, "type": "User"}
}

// by signs something that was written.
func (w *World) by(login string, shown object) object {
	shown["user"], shown["author_association"] = user(login), cmp.Or(w.Associations[login], "MEMBER")
	if strings.HasSuffix(login, "[bot]") {
		shown["author_association"] = "NONE"
	}
	return shown
}

func (w *World) conversation(comments []Comment) listing {
	return each(comments, func(i int, c Comment) object { return w.by(c.By, object{"id": i + 1, "body": c.Body}) })
}

func (w *World) lineComments(p *Pull) listing {
	l := each(p.Reviews, func(i int, r Review) object {
		return w.by(r.By, object{"id": i + 1, "pull_request_review_id": i + 1, "path": "main.go", "line": 3, "body": r.OnLine})
	})
	l.items = slices.DeleteFunc(l.items, func(comment object) bool { return comment["body"] == "" })
	return l
}

// graph answers the two questions that loopx has for GraphQL.
func (w *World) graph(query string, n int) object {
	var it object
	if i := w.Issues[n]; i != nil && strings.Contains(query, "it:issue(number:$number){edits:userContentEdits(") {
		edits := each(i.Edits, func(_ int, e Event) object { return object{"editedAt": stamp(e.At), "editor": object{"login": e.By}} })
		it = object{"edits": object{"nodes": edits.items}}
	}
	if p := w.Pulls[n]; p != nil && strings.Contains(query, "it:pullRequest(number:$number){threads:reviewThreads(") {
		threads := each(p.Reviews, func(i int, r Review) object {
			return object{"isResolved": r.Resolved, "comments": object{"nodes": []object{{"fullDatabaseId": fmt.Sprint(i + 1)}}}}
		})
		it = object{"threads": object{"nodes": threads.items}}
	}
	return object{"data": object{"repository": object{"it": it}}}
}

func stamp(t time.Time) string {
	return cmp.Or(t, time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)).UTC().Format(time.RFC3339)
}

func labels(names []string) []object {
	return each(names, func(_ int, name string) object { return object{"name": name, "archived_at": nil, "archived_by": nil} }).items
}

func (w *World) web(format string, args ...any) string {
	return "https://github.com/" + w.Name + fmt.Sprintf(format, args...)
}

func (w *World) repo(name string) object {
	owner, short, _ := strings.Cut(name, "/")
	return object{"id": 1, "name": short, "full_name": name, "owner": user(owner), "private": w.Private, "default_branch": "main", "temp_clone_token": "clone-secret"}
}

// issue shows an issue, or a pull request as one.
func (w *World) issue(n int) object {
	shown := object{"id": 1000 + n, "number": n, "state": "open", "repository_url": "https://api.github.com/repos/" + w.Name}
	i, kind := w.Issues[n], "issues"
	if p := w.Pulls[n]; p != nil {
		i, kind = &Issue{Title: p.Title, Body: p.Body, Labels: p.Labels, Created: p.Created, Updated: p.Updated}, "pull"
		if shown["pull_request"] = (object{"html_url": w.web("/pull/%d", n)}); p.Closed || p.Merged {
			i.Closed = "completed"
		}
	}
	if i.Closed != "" {
		shown["state"], shown["state_reason"] = "closed", i.Closed
	}
	shown["html_url"], shown["title"], shown["body"], shown["labels"] = w.web("/%s/%d", kind, n), i.Title, i.Body, labels(i.Labels)
	shown["comments"], shown["created_at"], shown["updated_at"] = len(i.Comments), stamp(i.Created), stamp(i.Updated)
	return w.by(cmp.Or(i.Author, "reporter"), shown)
}

// pull shows a pull request in full, or as lists do.
func (w *World) pull(n int, full bool) object {
	p := w.Pulls[n]
	shown := object{
		"id": 2000 + n, "number": n, "html_url": w.web("/pull/%d", n), "title": p.Title, "body": p.Body, "state": "open", "draft": p.Draft,
		"user": user(cmp.Or(p.Author, "author")), "labels": labels(p.Labels), "created_at": stamp(p.Created), "updated_at": stamp(p.Updated),
		"head":             object{"ref": p.Branch, "sha": w.HeadOf(p), "repo": w.repo(w.owner(p) + "/" + cmp.Or(p.ForkName, strings.Split(w.Name, "/")[1]))},
		"base":             object{"ref": "main", "repo": w.repo(w.Name)},
		"merge_commit_sha": cmp.Or(p.MergeCommit, strings.Repeat("e", 40)),
	}
	if p.Closed || p.Merged {
		shown["state"] = "closed"
	}
	if p.Merged {
		shown["merged_at"] = stamp(p.Updated)
	}
	if full {
		conflict := w.conflict(p)
		shown["merged"], shown["mergeable"], shown["mergeable_state"] = p.Merged, !conflict, map[bool]string{false: cmp.Or(p.Said, "clean"), true: "dirty"}[conflict]
		shown["comments"], shown["review_comments"] = len(p.Comments), len(w.lineComments(p).items)
	}
	if full && p.Computing {
		shown["mergeable"], shown["mergeable_state"] = nil, "unknown"
	}
	return shown
}

// said splits a word into GitHub's status and conclusion.
func said(shown object, word string) object {
	if shown["status"], shown["conclusion"] = "completed", word; word == "queued" || word == "in_progress" {
		shown["status"], shown["conclusion"] = word, nil
	}
	return shown
}

func runID(sha string, i int) int { return int(crc32.ChecksumIEEE([]byte(sha))%1e5)*10000 + i + 1 }

// runs lists the check runs of a commit's latest 1,000 suites.
func (w *World) runs(sha string) listing {
	l := each(w.CI[sha].Runs, func(i int, r Run) object {
		app := object{"id": 7, "slug": "other-ci", "owner": user("acme")}
		if r.Suite != 0 {
			app["id"], app["slug"] = 15368, "github-actions"
		}
		return said(object{
			"id": runID(sha, i), "name": r.Name, "head_sha": sha, "html_url": w.web("/runs/%d", runID(sha, i)), "check_suite": object{"id": r.Suite}, "app": app,
		}, r.Said)
	})
	if flows := w.CI[sha].Flows; len(flows) > 1000 {
		l.items = slices.DeleteFunc(l.items, func(run object) bool { return run["check_suite"].(object)["id"].(int) < flows[len(flows)-1000].Suite })
	}
	return l.under("check_runs", object{})
}

func (w *World) annotations(run int) (l listing) {
	for sha, ci := range w.CI {
		for i, r := range ci.Runs {
			if runID(sha, i) == run && r.Annotation != "" {
				l.items = append(l.items, object{"path": "main.go", "start_line": 7, "annotation_level": "failure", "message": r.Annotation})
			}
		}
	}
	return l
}

func (w *World) statuses(sha string) listing {
	all, combined := w.CI[sha].Statuses, "success"
	has := func(state string) bool {
		return slices.ContainsFunc(all, func(s Status) bool { return s.State == state })
	}
	if has("failure") || has("error") {
		combined = "failure"
	} else if has("pending") || len(all) == 0 {
		combined = "pending"
	}
	return each(all, func(i int, s Status) object {
		return object{"id": i + 1, "context": s.Context, "state": s.State}
	}).under("statuses", object{"state": combined, "sha": sha})
}

// flows lists the latest 1,000 workflow runs of a search, and counts them all.
func (w *World) flows(sha, event string) listing {
	l := each(w.CI[sha].Flows, func(i int, f Flow) object {
		return said(object{
			"id": runID(sha, i), "name": f.Name, "path": cmp.Or(f.Path, ".github/workflows/"+f.Name+".yml"), "event": cmp.Or(f.Event, "pull_request"),
			"head_sha": sha, "check_suite_id": f.Suite,
		}, f.Said)
	})
	l.items = slices.DeleteFunc(l.items, func(run object) bool { return event != "" && run["event"] != event })
	slices.Reverse(l.items)
	total := len(l.items)
	l.items = l.items[:min(total, 1000)]
	return l.under("workflow_runs", object{"total_count": total})
}

func (w *World) jobs(flow string) listing {
	var jobs []object
	for sha, ci := range w.CI {
		for i, f := range ci.Flows {
			for j, r := range ci.Runs {
				if r.Suite == f.Suite && fmt.Sprint(runID(sha, i)) == flow {
					jobs = append(jobs, said(object{"id": runID(sha, j), "name": r.Name, "head_sha": sha, "html_url": w.web("/runs/%d", runID(sha, j))}, r.Said))
				}
			}
		}
	}
	return listing{items: jobs}.under("jobs", object{})
}
