# A git that has reftable, for the storage tests. Without one they skip that format.
if [ ! -x "$tools/git/bin/git" ] && command -v micromamba >/dev/null; then
  micromamba create -q -y -p "$tools/git" -c conda-forge git
fi
if [ -x "$tools/git/bin/git" ]; then
  export LOOPX_TEST_GIT_DIR=$tools/git/bin
fi
