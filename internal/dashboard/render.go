package dashboard

import (
	"bytes"
	"cmp"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/report/overview"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// frame is what every page has around its own part.
type frame struct {
	Title string
	// Actor is whom the buttons act as.
	Actor string
	// Events is the stream that tells of a version other than the page's own.
	Events, Version string
	// Needs is the count for the tab's title and the app's badge.
	Needs int
	// Goal and Tab are set on a goal's pages.
	Goal *goalHead
	Tab  string
	Body template.HTML
}

// body is a page's own part: a template, and what it shows.
type body struct {
	template string
	data     any
}

func (s *server) render(w http.ResponseWriter, status int, f frame, b body) {
	var inner, whole bytes.Buffer
	err := s.templates.ExecuteTemplate(&inner, b.template, b.data)
	f.Actor, f.Body = s.Actor, template.HTML(inner.String()) // escaped by its own template
	if err = cmp.Or(err, s.templates.ExecuteTemplate(&whole, "frame", f)); err != nil {
		http.Error(w, "The page could not be drawn: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = whole.WriteTo(w) // a reader that has gone needs no answer
}

// explain gives an error as a refusal fit to show, and its status.
func explain(err error) (no engine.Refusal, status int) {
	no = *engine.Explain(err)
	no.Message = redact.Mask(no.Message)
	if !slices.Contains([]kernel.Code{kernel.CodeGateChanged, kernel.CodeDamaged, engine.CodeFailed}, no.Code) { // these quote commands, or need a terminal
		no.Message = withoutAdvice(no.Message)
	}
	if no.Code == kernel.CodeQuotaExhausted {
		no.Message = overview.Turns(no.Message)
	}
	switch no.Code {
	case kernel.CodeNotFound, kernel.CodeStateMissing:
		return no, http.StatusNotFound
	case kernel.CodeOwnerOnly:
		return no, http.StatusForbidden
	case kernel.CodeInvalid:
		return no, http.StatusBadRequest
	case kernel.CodeDamaged, engine.CodeFailed:
		return no, http.StatusInternalServerError
	}
	return no, http.StatusConflict
}

func (s *server) fail(w http.ResponseWriter, err error) {
	no, status := explain(err)
	if status != http.StatusInternalServerError { // anything else is mended on a page
		no.Hint = ""
	}
	s.render(w, status, frame{Title: "Sorry"}, body{"failure", no})
}

func templateFuncs() template.FuncMap {
	return template.FuncMap{
		"describe": overview.Describe, "level": overview.Level, "capital": overview.Capital, "dollars": overview.Dollars,
		"number": overview.Number[int], "count": overview.Count[int], "spend": overview.Spend, "allowance": overview.Allowance,
		"flag": overview.FlagWords, "inert": words.Inert, "line": words.Line, "linked": linked, "ago": ago, "clock": clock, "status": statusName,
		"heading": headingOf, "quoted": backquoted, "reading": reading, "priority": priorityName,
		"priorities": func() []kernel.Priority { return priorities },
		"decimal":    func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) },
		"since":      func(t time.Time) string { return overview.Span(time.Since(t)) },
		"iso":        func(t time.Time) string { return t.Format(time.RFC3339) },
		"share":      func(part, whole int) string { return share(float64(part), float64(whole)) },
		"sum":        func(a, b int) int { return a + b },
	}
}

// share gives a part as an SVG length.
func share(part, whole float64) string {
	if whole <= 0 {
		return "0%"
	}
	return fmt.Sprintf("%.2f%%", 100*min(part/whole, 1))
}

func ago(t time.Time) string {
	age := time.Since(t)
	if age < time.Minute {
		return "just now"
	} else if age >= time.Hour {
		age = age.Round(time.Hour)
	}
	return overview.Span(age) + " ago"
}

// clock writes a time in this machine's zone, with its date unless that is today.
func clock(t time.Time) string {
	t = t.Local()
	if t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format("15:04")
	}
	return t.Format("Mon 2 Jan, 15:04")
}

func statusName(s kernel.Status) string {
	return map[kernel.Status]string{
		"": "All", kernel.Open: "To do", kernel.Claimed: "In hand", kernel.Blocked: "Blocked",
		kernel.Deferred: "Set aside", kernel.Done: "Done", kernel.Superseded: "Dropped",
	}[s]
}

// piece is a stretch of a text, which may be a web address or a command.
type piece struct {
	Text           string
	IsLink, IsCode bool
}

// backquoted splits loopx's own words around the command in them. With further backquotes,
// which may be part of a command, they stay as they are.
func backquoted(text string) []piece {
	if parts := strings.Split(words.Inert(text), "`"); len(parts) == 3 {
		return []piece{{Text: parts[0]}, {Text: parts[1], IsCode: true}, {Text: parts[2]}}
	}
	return []piece{{Text: words.Inert(text)}}
}

// linked splits a text around its http and https addresses.
func linked(text string) (pieces []piece) {
	text = words.Inert(text)
	for from := 0; ; {
		at := strings.Index(text[from:], "http")
		if at < 0 {
			return append(pieces, piece{Text: text})
		}
		at += from
		address := text[at:]
		if end := strings.IndexFunc(address, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune("<>\"`", r) }); end >= 0 {
			address = address[:end]
		}
		address = strings.TrimRight(address, ".,;:!?)]'")
		from = at + len(address)
		if overview.WebLink(address) != "" {
			pieces = append(pieces, piece{Text: text[:at]}, piece{Text: address, IsLink: true})
			text, from = text[from:], 0
		}
	}
}

// place is a goal's address, with which a template makes links and buttons.
type place struct {
	Base string
	// Owner says that the buttons have the owner's rights.
	Owner bool
}

func (s *server) placeOf(project, goal string) place {
	return place{"/p/" + project + "/" + url.PathEscape(goal), s.Actor == kernel.Owner}
}

// TodoURL is the address of a todo's page.
func (p place) TodoURL(id string) string { return p.Base + "/todos/" + url.PathEscape(id) }
