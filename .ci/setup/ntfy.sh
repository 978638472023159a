# The ntfy server, against which notices and answers from a phone are tested on loopback. Without it those tests skip.
if [ ! -x "$tools/ntfy/bin/ntfy" ] && command -v micromamba >/dev/null; then
  micromamba create -q -y -p "$tools/ntfy" -c conda-forge ntfy=2.21.0
fi
if [ -x "$tools/ntfy/bin/ntfy" ]; then
  export LOOPX_TEST_NTFY=$tools/ntfy/bin/ntfy
fi
