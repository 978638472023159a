package issuefix

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"loopx/internal/forge"
	"loopx/internal/forge/findings"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
	"loopx/kernel/extend"
)

const (
	// quotedRemarks bounds the comments of one todo, in bytes. More make more todos.
	quotedRemarks = 24 << 10
	// judgedOutsiders bounds the gates that strangers can raise on one pull request.
	judgedOutsiders = 5
)

// said is what people wrote on a pull request, as far as it is news.
type said struct {
	// Task begins the todo that is made of Remarks.
	Task    string   `yaml:"task,omitempty"`
	Remarks []remark `yaml:"remarks,omitempty"`
	// Heard names the trusted verdicts, and the comments that are part of one.
	Heard []string `yaml:"heard,omitempty"`
	// Outside has the outsiders' requests for changes, which are causes only once the owner approves.
	Outside []findings.Finding `yaml:"outside,omitempty"`
}

// remark is a trusted comment, quoted.
type remark struct {
	ID   string `yaml:"id"`
	Text string `yaml:"text"`
}

// judgment is the gate that asks about an outsider's request, in the words that Mark stands for.
type judgment struct {
	Key  string          `yaml:"key"`
	Mark string          `yaml:"mark"`
	Gate string          `yaml:"gate"`
	Rest yamldoc.Unknown `yaml:",inline"`
}

func verdictID(v forge.Review) string { return fmt.Sprint("v", v.ID) }

// trusts reports whether someone's words make work: a member's, or those of a bot that the clone names.
func (r *round) trusts(ctx context.Context, client forge.Client, repo forge.Repo, login string) (bool, error) {
	if r.site.NamesBot(ctx, login) {
		return true, nil
	}
	return client.Member(ctx, repo, login)
}

// listen sorts what people wrote on an open pull request. Members' requests for changes
// become causes, and reviews has one entry for each of the snapshot's.
func (r *round) listen(ctx context.Context, client forge.Client, p forge.Pull, m *observePull, reviews []forge.Review, task func(string) string) error {
	remarks, err := client.Remarks(ctx, p)
	if err != nil {
		return err
	}
	heard := r.heard(m.Seen)
	for i, v := range reviews {
		outsider, news := m.Seen.Reviews[i].Outsider, !heard[verdictID(v)]
		if news && !outsider {
			m.Said.Heard = append(m.Said.Heard, verdictID(v))
		}
		if v.State != forge.ChangesRequested {
			continue
		}
		text := v.Body
		for _, c := range remarks {
			if c.Review != v.ID || c.By != v.By || c.Resolved {
				continue
			}
			if text += "\n" + c.Text(); news && !outsider && len(text) < quotedRemarks/2 {
				m.Said.Heard, heard[c.ID] = append(m.Said.Heard, c.ID), true
			}
		}
		quote := forge.Quote("the reviewer "+v.By, text, quotedRemarks)
		f := findings.Finding{Key: causeReview + slug(v.By), Mark: fmt.Sprint(v.ID), Priority: "P1", Text: task("Weigh and answer a request for changes") + "\n" + quote}
		if !outsider {
			m.Causes = append(m.Causes, f)
		} else if len(m.Said.Outside) < judgedOutsiders {
			f.Mark += "-" + extend.Mark(quote)
			m.Said.Outside = append(m.Said.Outside, f)
		}
	}
	for _, c := range remarks {
		if heard[c.ID] || c.Resolved || strings.TrimSpace(c.Body) == "" {
			continue
		}
		trusted, err := r.trusts(ctx, client, p.Repo, c.By)
		if err != nil {
			return err
		}
		if trusted {
			m.Said.Task, _, _ = strings.Cut(task("Weigh these comments, and change what they rightly ask for"), comesBack)
			m.Said.Remarks = append(m.Said.Remarks, remark{c.ID, forge.Quote("a comment by "+c.By, c.Text(), quotedRemarks/2)})
		}
	}
	return nil
}

// heard returns the ids of what has been taken in of a pull request.
func (s state) heard(seen snapshot) map[string]bool {
	heard := map[string]bool{}
	if w := s.find(func(w *watched) bool { return w.Seen.is(seen) }); w != nil {
		for _, id := range w.Heard {
			heard[id] = true
		}
	}
	return heard
}

// hear makes work of each comment once. It is always a new todo: a comment that was
// added to one in hand would be completed unread.
func (w *watched) hear(tx *kernel.Tx, s said) (changed bool, err error) {
	isNews := func(id string) bool {
		if slices.Contains(w.Heard, id) {
			return false
		}
		w.Heard, changed = append(w.Heard, id), true
		return true
	}
	for _, id := range s.Heard {
		isNews(id)
	}
	var texts []string
	for _, c := range s.Remarks {
		if !isNews(c.ID) {
			continue
		}
		if len(texts) == 0 || len(texts[len(texts)-1])+len(c.Text) > quotedRemarks {
			texts = append(texts, strings.TrimSuffix(s.Task, ".")+".")
		}
		texts[len(texts)-1] += "\n" + c.Text
	}
	for _, text := range texts {
		if err := w.addComments(tx, text); err != nil {
			return false, err
		}
	}
	return changed, nil
}

func (w *watched) addComments(tx *kernel.Tx, text string) error {
	id, err := extend.AddTodo(tx, kernel.NewTodo{ID: w.ID + "-comments", Text: text, Priority: "P1"})
	w.Comments = append(w.Comments, findings.Tracked{Key: id, Todo: id})
	return err
}

// raise gives a cause its todo. A reviewer's next request does not replace one that is still to be answered.
func (w *watched) raise(tx *kernel.Tx, f findings.Finding) (bool, error) {
	i := slices.IndexFunc(w.Causes, func(t findings.Tracked) bool { return t.Key == f.Key && t.Mark != f.Mark })
	if i < 0 || !strings.HasPrefix(f.Key, w.ID+causeReview) {
		return w.Causes.Raise(tx, f)
	}
	if strings.HasPrefix(w.Causes[i].Mark, f.Mark+"-") { // it was approved as an outsider's, who has since become a member
		return false, nil
	}
	if extend.Unfinished(tx, w.Causes[i].Todo) == nil {
		return w.Causes.Raise(tx, f)
	}
	w.Causes[i].Mark = f.Mark
	return true, w.addComments(tx, f.Text)
}

// judge asks the owner about each outsider's request, and returns those that are approved as they now read.
func (w *watched) judge(tx *kernel.Tx, requests []findings.Finding) (approved []findings.Finding, changed bool, err error) {
	w.Judged = slices.DeleteFunc(w.Judged, func(j judgment) bool {
		if slices.ContainsFunc(requests, func(f findings.Finding) bool { return f.Key == j.Key && f.Mark == j.Mark }) && tx.Gate(j.Gate) != nil {
			return false
		}
		extend.Withdraw(tx, tx.Gate(j.Gate), "the request no longer stands in these words")
		changed = true
		return true
	})
	for _, f := range requests {
		i := slices.IndexFunc(w.Judged, func(j judgment) bool { return j.Key == f.Key })
		if i < 0 {
			_, quote, _ := strings.Cut(f.Text, "\n"+forge.QuoteStart)
			gate, err := extend.AddGate(tx, kernel.AddGate{
				ID: w.ID + "-outsider", Approval: true, NonBlocking: true,
				Question: "An outsider requests changes to " + w.Seen.URL + ", in the words that this gate has as evidence. May an agent work on that, and push?",
				Report:   kernel.Report{Note: forge.QuoteStart + quote}, // every brief has the question, and none the evidence
			})
			if err != nil {
				return nil, false, err
			}
			i, changed = len(w.Judged), true
			w.Judged = append(w.Judged, judgment{Key: f.Key, Mark: f.Mark, Gate: gate})
		}
		if tx.Gate(w.Judged[i].Gate).Answer == kernel.Approve {
			approved = append(approved, f)
		} else if w.Causes.Drop(tx, w.ID+f.Key, w.Seen.evidence(typeReview, w.Seen.URL, "the owner has not approved this outsider's request", false)) {
			changed = true
		}
	}
	return approved, changed, nil
}
