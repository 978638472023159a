#!/bin/sh
# Takes a goal through claim, work, evidence, a gate and completion in a scratch repository.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# The demo is its own owner, wherever it is started from.
run() { env -i PATH="$PATH" HOME="$scratch" TERM="${TERM:-}" "$@"; }
show() {
  printf '\n$'
  for word; do
    case $word in *' '*) printf ' "%s"' "$word" ;; *) printf ' %s' "$word" ;; esac
  done
  printf '\n'
  run "$@" 2>&1
}
refused() { if show "$@"; then echo "That should have been refused." >&2; exit 1; fi; }

run git init -q project
cd project
show loopx start-goal --goal-id greeter --goal-text "Ship a greeter" --todo "Plan the work" --done-when "test -f released"
show loopx todo claim --agent-id alice
show loopx todo add "Write greet.sh" --todo-id write --verify "sh greet.sh | grep -q hello"
show loopx todo add "Release it" --todo-id release --after write
show loopx todo complete --evidence "Two steps: write, release" --agent-id alice

show loopx todo claim --agent-id alice
refused loopx todo complete --agent-id alice
echo 'echo hello' >greet.sh
show loopx todo complete --agent-id alice

show loopx gate add "Release the greeter?" --gate-id ship --approval --blocks release --file greet.sh --agent-id alice
refused loopx gate answer ship approve --agent-id alice
show loopx status
show loopx gate answer ship approve

show loopx todo claim --agent-id alice
touch released
show loopx todo complete --agent-id alice
show git --no-pager log --format=%s refs/loopx/goals/greeter
run loopx status --json | grep -q '"goal_state":"complete"'
