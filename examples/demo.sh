#!/bin/sh
# Takes a scratch repository with five failing tests to five verified todos, unattended.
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

run git init -q project
cd project
: >calc.sh
cat >test.sh <<'END'
# Tests the functions of calc.sh that are named, or all five.
. ./calc.sh
status=0
for name in ${*:-add subtract multiply divide remainder}; do
  case $name in add) want=9 ;; subtract) want=5 ;; multiply) want=14 ;; divide) want=3 ;; remainder) want=1 ;; esac
  got=$("$name" 7 2 2>/dev/null)
  if [ "$got" = "$want" ]; then echo "ok   $name"; else echo "FAIL $name 7 2 gives '$got', want $want"; status=1; fi
done
exit $status
END
cat >agent.sh <<'END'
#!/bin/sh
# Stands in for a coding agent. It gets divide wrong until its brief shows the failure.
brief=$(cat)
case $LOOPX_TODO_ID in
add) sign=+ ;;
subtract) sign=- ;;
multiply) sign='*' ;;
divide) case $brief in *'FAIL divide'*) sign=/ ;; *) sign=- ;; esac ;;
remainder) sign=% ;;
*) # The first todo asks for a plan: one todo for each failing test.
  for name in $(sh test.sh | awk '/^FAIL/ { print $2 }'); do
    loopx todo add "Make the $name test pass" --todo-id "$name" --verify "sh test.sh $name"
  done
  exit ;;
esac
echo "$LOOPX_TODO_ID() { echo \$((\$1 $sign \$2)); }" >>calc.sh
END
chmod +x agent.sh

show sh test.sh || true
show loopx start-goal --goal-id calc --goal-text "Make the tests pass" --done-when "sh test.sh"
show loopx run --once -- ./agent.sh
# The agent wrote the checks, so they give verified evidence only once the owner stands behind them.
show loopx trust </dev/null
show loopx run -- ./agent.sh
show loopx todo list
show sh test.sh
show git --no-pager log --format=%s refs/loopx/goals/calc

run loopx status --json | grep -q '"goal_state":"complete"'
test "$(run loopx todo list | grep -c 'done, verified')" = 5
