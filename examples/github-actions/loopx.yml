# Works a shared goal on a schedule. Copy it to .github/workflows/, change the three
# values under env, and set two repository variables: LOOPX_ARCHIVE, the URL of a release
# archive for linux_amd64, and LOOPX_SHA256, its checksum.
name: loopx

on:
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:

# The job pushes the goal and its unfinished work under refs/loopx/, and finished work to the
# branch loopx/GOAL, which follows the default branch. Merging that is up to you. For a goal
# that reads issues, pull requests or checks, add the right to read those.
permissions:
  contents: write

concurrency:
  group: loopx

defaults:
  run:
    shell: bash

env:
  LOOPX_GOAL_ID: nightly
  # A command that reads the brief on standard input and does one turn's work.
  AGENT: ./agent.sh
  # The goal's stored commands that may run here, one a line.
  TRUSTED: |
    make test

jobs:
  work:
    runs-on: ubuntu-latest
    timeout-minutes: 55
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0

      - name: Install loopx
        env:
          ARCHIVE: ${{ vars.LOOPX_ARCHIVE }}
          SHA256: ${{ vars.LOOPX_SHA256 }}
        run: |
          cd "$RUNNER_TEMP"
          curl --fail --silent --show-error --location --output loopx.tar.gz "$ARCHIVE"
          echo "$SHA256  loopx.tar.gz" | sha256sum --check
          tar -xzf loopx.tar.gz --strip-components 1
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"

      - name: Fetch the goal
        run: loopx connect

      # With CI cleared, this step acts as the owner, whose word the list above is.
      - name: Trust the listed commands
        run: |
          others=$(loopx trust --dry-run --json | jq -c '[.commands[].run] - (env.TRUSTED | split("\n")) | unique')
          if [ "$others" != "[]" ]; then
            echo "The goal has commands that TRUSTED does not list: $others"
            exit 1
          fi
          CI='' loopx trust

      # A refused push fails this step. With exec, loopx hears of a cancelled job, and pushes what it has.
      - name: Take turns
        timeout-minutes: 52
        env:
          # Give your agent its API key here too, from a secret.
          GITHUB_TOKEN: ${{ github.token }}
        run: exec loopx run --agent-id ci --max-turns 3 --timeout 15m --parallel 1 --push origin -- sh -c "$AGENT"
