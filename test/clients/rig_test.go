package clients

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loopx/internal/proc"
	"loopx/internal/testenv/e2e"
)

// clientNames are those of the clients' programs, and of their harnesses in loopx.
var clientNames = []string{"claude", "codex", "gemini", "opencode", "pi"}

// claudeModel is one whose prices Claude Code knows.
const claudeModel = "claude-sonnet-4-6"

// patience bounds a client that hangs. It is no measure of speed.
const patience = 10 * time.Minute

// rig is the owner's shell in a new repository, with one client set up to talk to a model
// of its own. The environment holds nothing of the caller's but the directories of a few tools.
type rig struct {
	e2e.Shell
	client string
	model  *model
	// home is the scratch HOME, which holds the client's settings.
	home e2e.Shell
}

// eachClient runs a test for every client, side by side.
func eachClient(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Parallel()
	for _, name := range clientNames {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, name))
		})
	}
}

func newRig(t *testing.T, client string) *rig {
	t.Helper()
	if clientsDir == "" {
		t.Skip("LOOPX_TEST_CLIENTS is not set: .ci/setup/clients.sh installs the real clients")
	}
	wantOnlyLoopback(t)
	r := &rig{Shell: e2e.New(t), client: client, model: newModel(t)}
	r.home = r.In(proc.Getenv(r.Env, "HOME"))
	path := toolPath(t)
	r.home.Write(".profile", "PATH="+proc.Quote(path)+"\n") // Codex runs commands in a login shell
	temp, err := os.MkdirTemp("", "client-")                // a short path, since clients put sockets in it
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(temp) })
	r.Env = append(proc.EnvWithout(r.Env, "PATH"), "PATH="+path, "TMPDIR="+temp, "SHELL=/bin/bash", "LANG=C.UTF-8", "DO_NOT_TRACK=1")
	r.Env = append(r.Env, r.configure(r.model.server.URL, temp)...)
	return r
}

func wantOnlyLoopback(t *testing.T) {
	interfaces, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			t.Fatalf("the network interface %s is up, so no client may start", i.Name)
		}
	}
}

// toolPath returns a PATH with loopx, the pinned clients, git, Go and the system's tools.
func toolPath(t *testing.T) string {
	dirs := []string{filepath.Dir(e2e.Binary), clientsDir, "/usr/bin", "/bin"}
	for _, name := range []string{"git", "go"} {
		path, err := exec.LookPath(name)
		if err != nil {
			t.Fatal(err)
		}
		dirs = append(dirs, filepath.Dir(path))
	}
	return strings.Join(dirs, string(os.PathListSeparator))
}

// configure writes the client's settings and returns its variables: the model's address,
// a dummy key, no telemetry or updates, and as few retries as it can be told to make.
func (r *rig) configure(url, temp string) []string {
	switch r.client {
	case "claude":
		r.home.Write(".claude.json", `{"hasCompletedOnboarding":true}`)
		return []string{
			"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=dummy", "ANTHROPIC_MODEL=" + claudeModel, "CLAUDE_CODE_TMPDIR=" + temp,
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_MAX_RETRIES=0",
		}
	case "codex":
		r.home.Write(".codex/config.toml", fmt.Sprintf(`model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.scripted]
name = "Scripted"
base_url = "%s/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[projects.%q]
trust_level = "trusted"
`, url, r.Dir))
		return []string{"SCRIPTED_API_KEY=dummy"}
	case "gemini":
		r.home.Write(".gemini/settings.json", string(encode(object{
			"security": object{"auth": object{"selectedType": "gemini-api-key"}},
			"privacy":  object{"usageStatisticsEnabled": false},
			"general":  object{"enableAutoUpdate": false, "maxAttempts": 1},
			"model":    object{"name": "gemini-2.5-pro"},
		})))
		// Without the last, it starts twice to give itself more memory.
		return []string{"GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_API_KEY=dummy", "GEMINI_CLI_NO_RELAUNCH=true"}
	case "opencode":
		r.home.Write(".config/opencode/opencode.json", string(encode(object{
			"provider": object{"scripted": object{
				"npm": "@ai-sdk/openai-compatible", "options": object{"baseURL": url + "/v1", "apiKey": "dummy"}, "models": object{"m": object{}},
			}},
			"model": "scripted/m", "autoupdate": false, "share": "disabled",
		})))
		return []string{
			"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
			"OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "npm_config_offline=true",
		}
	case "pi":
		r.home.Write(".pi/agent/models.json", string(encode(object{"providers": object{"scripted": object{
			"baseUrl": url + "/v1", "api": "openai-completions", "apiKey": "dummy", "models": []object{{"id": "m"}},
		}}})))
		r.home.Write(".pi/agent/settings.json", string(encode(object{
			"defaultProvider": "scripted", "defaultModel": "m", "retry": object{"enabled": false, "provider": object{"maxRetries": 0}},
		})))
		return []string{"PI_OFFLINE=1", "PI_TELEMETRY=0"}
	}
	r.T.Fatalf("%s is not among the clients", r.client)
	return nil
}

// start runs the client itself, with no loopx around it, to its end. A test that fails shows what it printed.
func (r *rig) start(args ...string) {
	r.T.Helper()
	ran, err := proc.Run(context.Background(), proc.Spec{
		Argv: append([]string{filepath.Join(clientsDir, r.client)}, args...), Dir: r.Dir, Env: r.Env, Timeout: patience,
	})
	if err != nil {
		r.T.Fatalf("%s %q: %v", r.client, args, err)
	}
	r.T.Logf("%s %q: exit %d\n%s", r.client, args, ran.Exit, ran.Output)
}
