# An SSH server and client, and actionlint, for the tests of shared goals. Without one they skip its part.
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }
if { [ ! -x /usr/sbin/sshd ] || ! command -v ssh-keygen >/dev/null; } && command -v apt-get >/dev/null; then
  as_root apt-get update -q
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -q -y --no-install-recommends openssh-server openssh-client
fi
# Run by root, sshd wants the directory that its service would have made.
if [ "$(id -u)" = 0 ] && [ -x /usr/sbin/sshd ]; then
  mkdir -p /run/sshd
fi
if [ ! -x "$tools/bin/actionlint" ]; then
  GOBIN=$tools/bin go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
fi
