# What the script of a page, and its fixture, are written in. See script_test.go.
set -eu

# step PLACE CODE runs code in this shell, so that cd and export last.
step() {
  printf '\n=== %s\n%s\n---\n' "$1" "$2"
  eval "$2"
}

BLOCK=$WORK/block
hold() { printf '%s' "$1" >"$BLOCK"; }

fail() {
  echo "$*" >&2
  exit 1
}

# refused CODE loopx ARGS...
refused() {
  code=$1
  shift 2
  if said=$(loopx --json "$@"); then said=; fi
  case $said in *"\"error_code\":\"$code\""*) ;; *) fail "loopx $* is not refused with $code: $said" ;; esac
}

# shows TEXT COMMAND... requires the command to succeed, and to print the text.
shows() {
  text=$1
  shift
  said=$("$@")
  case $said in *"$text"*) ;; *) fail "$* does not show $text: $said" ;; esac
}

# until_it_says TEXT LINE runs a command that goes on until it is interrupted.
until_it_says() {
  : >"$WORK/said"
  eval "exec $2" >>"$WORK/said" 2>&1 &
  until grep -q "$1" "$WORK/said"; do
    kill -0 $! || fail "It ended before it said $1: $(cat "$WORK/said")"
    sleep 0.05
  done
  kill $!
  wait $! || true
}

# stand_in NAME CODE makes a program.
stand_in() {
  printf '#!/bin/sh\n%s\n' "$2" >"$WORK/bin/$1"
  chmod +x "$WORK/bin/$1"
}

# harness NAME makes one that does nothing when it is opened, and its todo when it is run.
harness() {
  stand_in "$1" '[ $# -gt 0 ] || exit 0
if loopx todo show --json | grep -q review_of; then exec loopx todo review --accept; fi
echo done >"$LOOPX_TODO_ID.txt"
loopx todo complete --no-follow-up'
}

# commit FILE
commit() {
  echo text >>"$1"
  git add "$1"
  git commit -q -m "Change $1"
}

# repository NAME goes into a new one.
repository() {
  git init -q "$WORK/$1"
  cd "$WORK/$1"
}

# hosted URL makes an empty repository that git finds at the URL.
hosted() {
  git init -q --bare "$WORK/hosted/${1##*/}"
  git config --global "url.$WORK/hosted/${1##*/}.insteadOf" "$1"
}

# origin URL makes that the remote of this repository, and pushes a first commit.
origin() {
  hosted "$1"
  git remote add origin "$1"
  commit README
  git push -q origin main
}

# goal starts the goal that most pages assume.
goal() { loopx start-goal "Make the parser tests pass" --goal-id parser --todo "Fix the lexer"; }

# wrote_what_the_page_lists HARNESS checks the first column of its page's table of files.
wrote_what_the_page_lists() {
  listed=$(sed -n '/^## What setup writes/,$s/^| `\([^`]*\)`.*/\1/p' "$CHECKOUT/docs/harnesses/$1.md")
  test -n "$listed"
  for file in $listed; do shows loopx cat "$file"; done
}
