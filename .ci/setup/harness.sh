# The MCP Inspector, a client that the MCP server is tested against. Without it that test skips.
inspector=$tools/inspector/node_modules/.bin/mcp-inspector
if [ ! -x "$inspector" ] && command -v npm >/dev/null; then
  npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$tools/inspector" @modelcontextprotocol/inspector@0.15.0
fi
if [ -x "$inspector" ]; then
  export LOOPX_TEST_MCP_INSPECTOR=$inspector
fi
