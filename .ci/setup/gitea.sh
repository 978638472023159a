# A real Gitea, which the tests of issues and pull requests start on loopback.
[ -x "$tools/gitea/bin/gitea" ] || micromamba create -q -y -p "$tools/gitea" -c conda-forge gitea=1.25.5
# With this set, a test that cannot start it fails, and does not skip.
export LOOPX_TEST_GITEA=$tools/gitea/bin/gitea
