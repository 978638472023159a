# systemd-analyze, which checks the unit of "loopx service install". Without it, that test skips. No service is started.
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }
if ! command -v systemd-analyze >/dev/null && command -v apt-get >/dev/null; then
  as_root apt-get update -q
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -q -y --no-install-recommends systemd
fi
