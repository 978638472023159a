# pytest, for the tests of ways to pass a check without the work. They use the machine's python3, node and npm too.
# Only pytest goes on PATH, and not the Python that comes with it.
if ! pytest --version >/dev/null 2>&1; then
  rm -rf "$tools/pytest"
  micromamba create -q -y -p "$tools/pytest" -c conda-forge pytest
  ln -sf "$tools/pytest/bin/pytest" "$tools/bin/pytest"
fi
# With this set, each attempt is tried, and a language that lacks its tools fails.
export LOOPX_TEST_ALL_CHEATS=1
