# The real agent clients, for test/clients, and what they run with: Node 22, and ripgrep for OpenCode's skills.
# They go in a folder of their own and not on PATH. The manual names these versions.
clients=$tools/clients
client_packages="@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5 @mariozechner/pi-coding-agent@0.73.1"
if [ "$(cat "$clients/installed" 2>/dev/null)" != "$client_packages" ]; then
  rm -rf "$clients"
  mkdir -p "$clients/bin"
  micromamba create -q -y -p "$clients/conda" -c conda-forge 'nodejs=22' ripgrep
  # shellcheck disable=SC2086
  npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$clients/npm" $client_packages
  # Two of the packages have an install script, whose one job is to pick the binary for this machine.
  client_platform=$(node -p 'process.platform + "-" + process.arch')
  ln -s ../conda/bin/{node,rg} ../npm/node_modules/.bin/{codex,gemini,pi} \
    "../npm/node_modules/@anthropic-ai/claude-code-$client_platform/claude" \
    "../npm/node_modules/opencode-$client_platform/bin/opencode" "$clients/bin/"
  echo "$client_packages" >"$clients/installed"
fi
# What Claude Code makes its sandbox with. It is kept from Codex, which brings its own.
[ -x "$clients/sandbox/bin/bwrap" ] || micromamba create -q -y -p "$clients/sandbox" -c conda-forge bubblewrap socat
# With this set, a test that cannot run a client fails, and does not skip.
export LOOPX_TEST_CLIENTS=$clients/bin
# The terminal in which the tests type to them.
if ! command -v tmux >/dev/null; then
  as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  $as_root apt-get update -q
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -q -y --no-install-recommends tmux
fi
