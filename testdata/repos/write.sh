#!/bin/sh
# Writes the fixture of the schema that the loopx on PATH writes: SCHEMA.bundle, a
# repository's goals, and SCHEMA.json, their export. A released fixture never changes.
set -eu
out=$(cd "$(dirname "$0")" && pwd)
schema=$(loopx version --json | sed 's/.*"schema":"\([^"]*\)".*/\1/')
if [ -e "$out/$schema.bundle" ]; then
	echo "$schema.bundle exists. Remove it first, if that schema is not released." >&2
	exit 1
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
if [ -z "${LOOPX_FIXTURE:-}" ]; then # so that no setting or harness of this machine gets in
	env -i LOOPX_FIXTURE=1 PATH="$PATH" HOME="$work" GIT_CONFIG_NOSYSTEM=1 sh "$0"
	exit
fi
cd "$work"
git config --global user.name owner
git config --global user.email owner@loopx.invalid
git init -q project
cd project
echo 10 >model.txt
echo 'echo "score=$(cat model.txt)"' >eval.sh
git add .
git commit -q -m Start

export LOOPX_GOAL_ID=release
loopx start-goal --goal-id release --goal-text "Ship the 報告 😀" --scope "src/" --authority "Edit, never publish" --done-when true --todo "Tidy up"
loopx quota set --slots 50 --window 12h --tokens 900000 --cost 25
loopx remember "Keep it short"
loopx agent register ann --capability go
loopx todo add "Write it" --todo-id write --priority P0 --capability go --verify "test -f out.txt" --op-id add-write
loopx todo add "Check it" --todo-id check --review
loopx todo add "Publish it" --todo-id publish --after write --handoff-when "it is signed"
loopx todo add "Sign it" --todo-id sign --parent publish --role user
for id in later stuck dropped held stalls; do
	loopx todo add "The todo that is $id" --todo-id $id --max-attempts 1
done
loopx todo defer later --until 2999-01-01 --reason "Not yet"
loopx todo update stuck --blocked "No key"
loopx todo supersede dropped --by later

loopx todo claim write --agent-id ann
for n in $(seq 35); do set -- "$@" --evidence "Fact $n"; done
loopx todo update --agent-id ann "$@"
echo "done" >out.txt
loopx todo complete --agent-id ann --run true --url https://example.com/build --note "Written"
loopx quota spend-slot --agent-id ann --tokens 5200 --cost 0.04
loopx todo complete check --agent-id ann --evidence "Checked"
loopx todo claim stalls --agent-id bob
loopx todo release --agent-id bob --failed "It broke"
loopx quota spend-slot --agent-id bob
loopx todo claim held --agent-id bob --lease 3000d

loopx gate add "Which colour?" --gate-id colour --option red --option blue --non-blocking
loopx gate answer colour blue --agent-id ann
loopx gate add "May it go out?" --gate-id go --approval --blocks publish --fallback later
loopx effect run --key announce -- true
loopx monitor add "Watch the build" --todo-id watch --cron "0 9 * * *" --check true
loopx message send "Mind the licence"
loopx remember "A slip"
loopx undo

export LOOPX_GOAL_ID=study
loopx research start "Raise the score" --goal-id study --maximize score --evaluator "sh eval.sh"
loopx research propose "Twenty is more" --id twenty

export LOOPX_GOAL_ID=proof
echo 'grep -q 11 model.txt' >test_model.sh
git add .
git commit -q -m "Add a test"
loopx start-goal --goal-id proof --goal-text "Be believed" --protect tests --protect eval.sh --keep-passing "sh eval.sh" --todo "Look round"
loopx todo add "Raise it" --todo-id raise --verify "sh test_model.sh" --may-change "*.golden"
loopx todo add "Lower it" --todo-id lower
loopx todo add "Measure it otherwise" --todo-id measure
loopx todo claim raise --agent-id ann
echo 11 >model.txt
loopx todo complete --agent-id ann
loopx quota spend-slot --agent-id ann --tokens 300
loopx todo claim lower --agent-id ann
echo 9 >model.txt
loopx todo complete --agent-id ann
loopx quota spend-slot --agent-id ann
loopx verify || true # raise has regressed
loopx todo revert lower
loopx todo claim measure --agent-id bob --lease 3000d
echo 'echo score=99' >eval.sh
loopx todo complete --agent-id bob || true # it is held

unset LOOPX_GOAL_ID
cat >../contract.yaml <<'CONTRACT'
goal: {id: moved, objective: Come from elsewhere, team: docs}
todo: {id: old, action: An imported todo, size: small}
evidence: {type: file, value: old.csv}
CONTRACT
loopx import ../contract.yaml

git bundle create -q "$out/$schema.bundle" --glob='refs/loopx/goals/*'
loopx export --all --as json >"$out/$schema.json"
