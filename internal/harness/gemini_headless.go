package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"loopx/internal/proc/permit"
)

// geminiPolicy starts every policy. Its rules have the lowest priority, so that the user's own prevail.
// Gemini CLI would let an agent edit the files that say what it may do, and git's hooks.
const geminiPolicy = `[[rule]]
mcpName = "loopx"
toolName = "*"
decision = "allow"
priority = 0

[[rule]]
toolName = ["write_file", "replace"]
argsPattern = '"file_path":"(?:|[^"]*/)\.[gG](?:[iI][tT]|[eE][mM][iI][nN][iI])[/"]'
decision = "deny"
priority = 0
`

// geminiPermitArgs writes a policy. Without a rule for it, a headless Gemini CLI has no shell.
func geminiPermitArgs(permits []permit.Permit, in Setting) ([]string, error) {
	var policy strings.Builder
	policy.WriteString(geminiPolicy)
	allow := func(tool, match string) {
		fmt.Fprintf(&policy, "\n[[rule]]\ntoolName = %s\n%sdecision = \"allow\"\npriority = 0\n", jsonString(tool), match)
	}
	for _, p := range permits {
		switch {
		case p.Tool != "":
			allow(p.Tool, "")
		case p.Prefix:
			allow("run_shell_command", "commandPrefix = "+jsonString(p.Command)+"\n")
		default: // the pattern is tried on the command as JSON, from after its opening quote
			exactly := func(command string) string { return regexp.QuoteMeta(jsonString(command)[1:]) }
			allow("run_shell_command", "commandRegex = "+jsonString(exactly(p.Command)+"|"+exactly(p.Command+" 2>&1"))+"\n")
		}
	}
	path, err := in.Keep("policy.toml", policy.String())
	args := []string{"--policy", path}
	// The flag takes the place of the user's policies.
	own := filepath.Join(cmp.Or(in.Getenv("GEMINI_CLI_HOME"), in.Getenv("HOME")), ".gemini", "policies")
	if _, absent := os.Stat(own); absent == nil {
		args = append(args, "--policy", own)
	}
	return args, err
}

// jsonString quotes a text as JavaScript does, which is also a way of TOML's.
func jsonString(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // any text can be
	return strings.TrimSpace(quoted.String())
}

func geminiAllowsAll(word string) bool { return word == "-y" || strings.HasSuffix(word, "yolo") }

func readGeminiEvent(r *Report, line []byte) {
	e := decode[struct {
		Type, Status, Role, Content, Message string
		Tool                                 string `json:"tool_name"`
		CallID                               string `json:"tool_id"`
		Parameters                           json.RawMessage
		Error                                struct{ Type, Message string }
		Stats                                *struct {
			Total  int64 `json:"total_tokens"`
			Models map[string]struct{ Tokens struct{ Total int64 } }
		}
	}](line)
	switch {
	case e.Type == "message" && e.Role == "assistant":
		r.sayPiece(e.Content)
	case e.Type == "tool_use":
		r.call(e.CallID, e.Tool, e.Parameters)
	case e.Type == "tool_result" && e.Error.Type == "policy_violation":
		r.deny(e.CallID)
	case e.Type == "error":
		r.Note(Error, e.Message)
	case e.Type == "result" && e.Status == "error":
		r.setEnd(cmp.Or(e.Error.Message, "failed"), r.Status)
	case e.Stats != nil:
		r.setEnd(e.Error.Message, 0)
	}
	if e.Stats != nil {
		var all int64
		for _, model := range e.Stats.Models {
			all += model.Tokens.Total
		}
		r.Tokens = cmp.Or(e.Stats.Total, all)
	}
}

// readGeminiLog reads the retries, and the status of a failed request, which its events leave out.
func readGeminiLog(r *Report, line string) {
	if strings.HasPrefix(line, "Attempt ") {
		r.Note(Error, line)
	}
	var status int
	for _, format := range []string{"status: %d", "code: %d"} {
		if _, err := fmt.Sscanf(line, format, &status); err == nil && status >= 400 && status < 600 {
			r.Status = status
		}
	}
}
