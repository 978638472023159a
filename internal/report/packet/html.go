package packet

import (
	"crypto/sha256"
	_ "embed" // for the page and its style
	"encoding/base64"
	"html/template"
	"strings"

	"loopx/internal/report/overview"
	"loopx/kernel"
)

var (
	//go:embed packet.html
	page string
	//go:embed packet.css
	style string
)

// Policy is the content security policy of a packet's page: its own style, and nothing else.
func Policy() string {
	sum := sha256.Sum256([]byte(style))
	return "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'; base-uri 'none'; form-action 'none'"
}

// HTML gives the packet as one file that loads nothing and runs nothing. It is made
// to be passed on, so a private goal has none.
func (p *Packet) HTML() (string, error) {
	if p.private {
		return "", kernel.Refuse(kernel.CodeInvalid, "loopx review-packet",
			"Goal %s is private, and an HTML packet is made to be passed on. Read it as text or Markdown.", p.GoalID)
	}
	t, err := template.New("packet").Funcs(template.FuncMap{
		"describe": overview.Describe, "standing": overview.Standing, "number": overview.Number[int], "dollars": overview.Dollars, "stamp": stamp,
		"sum": func(a, b int) int { return a + b },
	}).Parse(page)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = t.Execute(&out, struct {
		*Packet
		Policy string
		Style  template.CSS
		Groups []group
		Costs  [][2]string
	}{p, Policy(), template.CSS(style), p.groups(), p.Spend.lines()})
	return out.String(), err
}
