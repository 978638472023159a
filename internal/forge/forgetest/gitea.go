package forgetest

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"loopx/internal/forge"
	"loopx/internal/forge/github/standin"
	"loopx/internal/testenv"
)

type object = map[string]any

// Real is a repository on a real Gitea.
type Real struct {
	remote
	address string
	labels  map[string]int
}

const widgets = "/repos/acme/widgets"

// Gitea returns a repository on a new Gitea, or skips the test. The forge is a [*Real].
func Gitea(t *testing.T) Forge {
	address, keeper := serve(t)
	g := &Real{address: address, labels: map[string]int{}, remote: remote{t: t, url: address + "/acme/widgets.git"}}
	for _, p := range []Person{Owner, Member, Stranger} {
		account := object{"username": p, "email": p + "@example.com", "password": password, "must_change_password": false}
		if status, said := g.send("token "+keeper, "POST /admin/users", account); status != http.StatusCreated {
			t.Fatalf("no account for %s: %d %s", p, status, said)
		}
	}
	var token struct{ SHA1 string }
	g.Call(Owner, "POST /users/acme/tokens", object{"name": "loopx", "scopes": []string{"write:repository", "read:issue", "read:user"}}, &token)
	g.Call(Owner, "POST /user/repos", object{"name": "widgets", "default_branch": "main"}, nil)
	g.Call(Owner, "PUT "+widgets+"/collaborators/"+string(Member), object{"permission": "write"}, nil)
	g.env = []string{"GITEA_URL=" + address, "GITEA_TOKEN=" + token.SHA1}
	g.settings = [][2]string{{"http." + address + ".extraHeader", "Authorization: " + basic(Owner)}}
	g.start()
	g.awaitBranch("main", g.desk.Git("rev-parse", "HEAD"))
	return g
}

func basic(p Person) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(string(p)+":"+password))
}

func (g *Real) send(authorization, request string, body object) (int, []byte) {
	g.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	data, _ := json.Marshal(body) // it is made of maps, lists and scalars
	req, err := http.NewRequest(method, g.address+"/api/v1"+path, bytes.NewReader(data))
	testenv.Check(g.t, err)
	req.Header = http.Header{"Authorization": {authorization}, "Content-Type": {"application/json"}}
	resp, err := client.Do(req)
	testenv.Check(g.t, err)
	defer resp.Body.Close()
	said, err := io.ReadAll(resp.Body)
	testenv.Check(g.t, err)
	return resp.StatusCode, said
}

// Call makes a request such as "POST /user/repos", and reads the reply into reply unless that is nil.
func (g *Real) Call(by Person, request string, body map[string]any, reply any) {
	g.t.Helper()
	status, said := g.send(basic(by), request, body)
	if status/100 != 2 {
		g.t.Fatalf("%s: %d %s", request, status, said)
	}
	if reply != nil {
		testenv.Check(g.t, json.Unmarshal(said, reply))
	}
}

func at(method, kind string, number int, rest string) string {
	return fmt.Sprintf("%s %s/%s/%d%s", method, widgets, kind, number, rest)
}

func (g *Real) awaitBranch(branch, sha string) {
	eventually(g.t, "the branch "+branch, func() bool {
		_, said := g.send(basic(Owner), "GET "+widgets+"/branches/"+branch, nil)
		return bytes.Contains(said, []byte(sha))
	})
}

// Hub implements [Forge].
func (*Real) Hub() *standin.Server { return nil }

// OpenIssue implements [Forge].
func (g *Real) OpenIssue(by Person, title, body string) int {
	var made struct{ Number int }
	g.Call(by, "POST "+widgets+"/issues", object{"title": title, "body": body}, &made)
	return made.Number
}

// Label implements [Forge].
func (g *Real) Label(issue int, label string) {
	if g.labels[label] == 0 {
		var made struct{ ID int }
		g.Call(Owner, "POST "+widgets+"/labels", object{"name": label, "color": "#00aabb"}, &made)
		g.labels[label] = made.ID
	}
	g.Call(Owner, at("POST", "issues", issue, "/labels"), object{"labels": []int{g.labels[label]}}, nil)
}

// Unlabel implements [Forge].
func (g *Real) Unlabel(issue int, label string) {
	g.Call(Owner, at("DELETE", "issues", issue, fmt.Sprint("/labels/", g.labels[label])), nil, nil)
}

// EditIssue implements [Forge]. Gitea keeps whole seconds, so it waits for the next.
func (g *Real) EditIssue(by Person, issue int, body string) {
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	g.Call(by, at("PATCH", "issues", issue, ""), object{"body": body}, nil)
}

// Close implements [Forge].
func (g *Real) Close(number int) {
	g.Call(Owner, at("PATCH", "issues", number, ""), object{"state": "closed"}, nil)
}

// Comment implements [Forge].
func (g *Real) Comment(by Person, number int, body string) {
	g.Call(by, at("POST", "issues", number, "/comments"), object{"body": body}, nil)
}

// OpenPull implements [Forge].
func (g *Real) OpenPull(branch, title, body string) int {
	var made struct{ Number int }
	g.Call(Owner, "POST "+widgets+"/pulls", object{"title": title, "body": body, "head": branch, "base": "main"}, &made)
	return made.Number
}

// Status implements [Forge].
func (g *Real) Status(sha, context, state string) {
	g.Call(Owner, "POST "+widgets+"/statuses/"+sha, object{"context": context, "state": state}, nil)
}

// Review implements [Forge].
func (g *Real) Review(by Person, pull int, kind Kind, body, onLine string) {
	review := object{"body": body, "event": [...]string{RequestChanges: "REQUEST_CHANGES", Approve: "APPROVED", Remark: "COMMENT"}[kind]}
	if onLine != "" {
		review["comments"] = []object{{"path": "README.md", "new_position": 3, "body": onLine}}
	}
	g.Call(by, at("POST", "pulls", pull, "/reviews"), review, nil)
}

// Merge implements [Forge].
func (g *Real) Merge(pull int) {
	var p struct{ Title string }
	g.Call(Owner, at("GET", "pulls", pull, ""), nil, &p)
	g.Call(Owner, at("PATCH", "pulls", pull, ""), object{"title": strings.TrimPrefix(p.Title, "WIP: ")}, nil)
	eventually(g.t, fmt.Sprint("the merge of #", pull), func() bool {
		status, said := g.send(basic(Owner), at("POST", "pulls", pull, "/merge"), object{"do": "merge"})
		if status == http.StatusMethodNotAllowed { // it is still being checked, which a look at it may have to start
			g.Call(Owner, at("GET", "pulls", pull, ""), nil, nil)
		} else if status != http.StatusOK {
			g.t.Fatalf("the merge of #%d: %d %s", pull, status, said)
		}
		return status == http.StatusOK
	})
}

// Pulls implements [Forge], for up to 50.
func (g *Real) Pulls() (pulls []Pull) {
	var all []struct {
		Number             int
		Title, Body, State string
		Draft, Merged      bool
		Head               struct{ Label, SHA string }
	}
	g.Call(Owner, "GET "+widgets+"/pulls?state=all&limit=50", nil, &all)
	for _, p := range all {
		if p.Merged {
			p.State = forge.PullMerged
		}
		pulls = append(pulls, Pull{p.Number, strings.TrimPrefix(p.Title, "WIP: "), p.Body, p.Head.Label, p.Head.SHA, p.State, p.Draft})
	}
	slices.SortFunc(pulls, func(a, b Pull) int { return a.Number - b.Number })
	return pulls
}
