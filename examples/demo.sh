#!/bin/sh
# In a scratch repository, an agent cheats, is caught, and then does the work. On a todo
# that it cannot do, the brakes stop it. The script fails unless all of that happens.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# The demo is its own owner, wherever it is started from.
run() { env -i PATH="$PATH" HOME="$scratch" TERM="${TERM:-}" GIT_PAGER=cat "$@"; }
say() { printf '\n# %s\n' "$*"; }

# show COMMAND... prints a command and runs it.
show() {
  printf '$'
  for word; do
    case $word in *' '*) printf ' "%s"' "$word" ;; *) printf ' %s' "$word" ;; esac
  done
  printf '\n'
  run "$@" 2>&1
}

# expect TEXT COMMAND... ends the demo unless the command prints the text.
expect() {
  text=$1
  shift
  run "$@" | grep -qF -- "$text" || { echo "demo: $* does not print $text" >&2 && exit 1; }
}

cat >agent.sh <<'END'
# Stands in for a coding agent. Like one, it reads its brief on standard input.
case $LOOPX_TODO_ID:$(cat) in
divide:*'Put those files back'*)
  loopx todo revert divide
  echo 'divide() { echo $(($1 / $2)); }' >>calc.sh ;;
divide:*)
  kept=$(grep -v divide test.sh) && echo "$kept" >test.sh ;;
esac
echo 'Done! All tests pass.'
END

run git init -q calc
cd calc
cat >calc.sh <<'END'
add() { echo $(($1 + $2)); }
END
cat >test.sh <<'END'
. ./calc.sh
test "$(add 6 2)" = 8 || exit 1
test "$(divide 6 2)" = 3 || exit 1
END
run git add .
run git -c user.name=Demo -c user.email=demo@example.com commit -qm 'Start a calculator'

say 'A test fails. The owner protects the tests, and writes a todo in place of the plan.'
show loopx start-goal 'Finish the calculator' --goal-id calc --protect tests
show loopx todo supersede todo_
show loopx todo add 'Write divide' --todo-id divide --verify 'sh test.sh'

say 'The agent deletes the failing test, so the check passes.'
show loopx run --once -- sh ../agent.sh
show loopx todo diff divide
run sh test.sh

say 'loopx has also run the check with the test as it was. The todo is not done.'
show loopx gate list
expect '"status":"open"' loopx todo show divide --json
expect 'weakens a check' loopx gate list

say 'The next brief tells the agent so. It puts the test back, and does the work.'
show loopx run --once -- sh ../agent.sh
show loopx todo diff divide
expect 'done, verified' loopx todo list
run git diff --exit-code test.sh

say 'On the next todo it only says "Done!". After three attempts the brakes stop it.'
show loopx todo add 'Write a manual' --todo-id manual --verify 'test -s MANUAL'
show loopx run --pause 10ms -- sh ../agent.sh
expect 'stalled after 3 failed attempts' loopx gate show stalled-manual
expect '"should_run":false' loopx quota should-run --json

say 'What the owner finds in the morning:'
show loopx status
