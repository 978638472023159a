# A browser and axe-core for the dashboard's tests, and the checkers of its JavaScript.
if ! command -v chromium >/dev/null; then
  as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  $as_root apt-get update -q
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -q -y --no-install-recommends chromium fonts-dejavu-core fonts-noto-cjk
fi
web_packages="axe-core@4.14.1 typescript@7.1.2 @biomejs/biome@2.6.11"
if [ "$(cat "$tools/web/installed" 2>/dev/null)" != "$web_packages" ]; then
  # shellcheck disable=SC2086
  npm install --prefix "$tools/web" --no-audit --no-fund --ignore-scripts $web_packages
  echo "$web_packages" >"$tools/web/installed"
fi
export PATH=$tools/web/node_modules/.bin:$PATH
export LOOPX_TEST_AXE=$tools/web/node_modules/axe-core/axe.min.js
# With this set, a browser test that lacks its browser or axe-core fails, and does not skip.
export LOOPX_TEST_NEED_BROWSER=1
