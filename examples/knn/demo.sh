#!/bin/sh
# Three scripted peers improve a k-nearest-neighbours classifier, on data made here.
# DIR keeps the repository. WORLD, a whole number, chooses the data; by default it is new each time.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
dir=${DIR:-$scratch/knn}
world=${WORLD:-$(($(date +%s) % 100000))}
case $world in *[!0-9]* | ??????????*) echo "WORLD must be a whole number of up to nine digits." >&2; exit 2 ;; esac
if [ -n "$(ls -A "$dir" 2>/dev/null)" ]; then echo "$dir is not empty. Give DIR a new directory." >&2; exit 2; fi
mkdir -p "$dir"
cd "$dir"

# The demo is its own owner, wherever it is started from.
run() { env -i PATH="$PATH" HOME="$scratch" TERM="${TERM:-}" "$@"; }
field() { sed -n "s/.*\"$1\":\"\([^\"]*\)\".*/\1/p"; }
told() { sed -e '/^Next:/d' -e "s/^/$(printf '%-10s' "$1")/"; }

run git init -q
run git symbolic-ref HEAD refs/heads/main
run git config user.name Demo
run git config user.email demo@loopx.invalid
cp "$here"/project/* .
echo "$world" >world
run git add .
run git commit -q -m "Classify with five neighbours"
run git branch try/baseline

echo "The data comes from world $world."
run loopx research start "Classify the points better" --goal-id knn --maximize accuracy \
  --evaluator "sh evaluate.sh" --protect evaluate.sh --protect data.awk --protect world | told owner
for peer in proposer executor evaluator; do
  run loopx agent register $peer --capability $peer >/dev/null
done

# The peers take turns until the decision has work for none of them.
busy=yes
while [ -n "$busy" ]; do
  busy=
  for peer in proposer executor evaluator; do
    while todo=$(run loopx todo claim --agent-id $peer --json | field todo_id) && [ -n "$todo" ]; do
      busy=yes
      run LOOPX_AGENT_ID=$peer LOOPX_TODO_ID="$todo" sh "$here/peers/$peer.sh" 2>&1 | told $peer
      run loopx quota spend-slot --agent-id $peer >/dev/null
    done
  done
  # Here a person would read `loopx gate show` and decide.
  gate=$(run loopx gate list --pending --limit 1 --json | field gate_id)
  case $gate in promote-*) run loopx gate answer "$gate" approve | told owner ;; esac
done

echo
run loopx research graph
for status in promoted refuted invalid; do
  run loopx research graph --json | grep -q "\"status\":\"$status\"" || { echo "Nothing is $status." >&2; exit 1; }
done
