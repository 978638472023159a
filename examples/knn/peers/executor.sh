#!/bin/sh
# Makes the change that the todo in hand asks for, on a branch of its own, and hands it in.
set -eu
id=${LOOPX_TODO_ID#try-}
grep "^[0-9]*|$id|" "$(dirname "$0")/../ideas.txt" | {
  IFS='|' read -r _ _ parent file change text
  git checkout -q -b "try/$id" "try/$parent"
  sed "$change" "$file" >"$file.new" && mv "$file.new" "$file"
  git commit -q -a -m "$text"
  git checkout -q main
}
loopx research submit "$id" --commit "try/$id"
