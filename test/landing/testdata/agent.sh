# The drill's agent. In each turn it throws dice for what to do. Every word that it writes goes in
# $TMP/written too, once it is in the worktree, and it never overwrites or deletes one.
id=$LOOPX_TODO_ID
roll() { echo $(($(echo "$SEED $id $LOOPX_FENCE $1" | cksum | cut -d' ' -f1) % $2)); }
write() {
  word=word-$id-$LOOPX_FENCE-$((n = n + 1))-end
  mkdir -p "$(dirname "$1")" && echo "$word" >>"$1" && echo "$word" >>"$TMP/written"
}
commit() { git add -A 2>/dev/null && git commit -qm "$1"; }
did() { echo "$1" >>"$TMP/did"; }

if loopx todo show --json | grep -q '"review_of"'; then
  test -f "work/$id" || echo "$id: a review without the work" >>"$TMP/wrong"
  if [ "$(roll verdict 3)" = 0 ]; then
    did rejected
    exec loopx todo review --reject "Not yet"
  fi
  exec loopx todo review --accept
fi

# It first mends what it was told of.
for file in $(grep -ls '^[<=>]\{7\}' shared work/*); do grep -v '^[<=>]\{7\}' "$file" >mended && mv mended "$file"; done
rm -rf nested-*/.git
for file in vendor/edit-*; do [ ! -f "$file" ] || mv "$file" .; done
case $id in merge_*)
  did resolved
  write "work/$(loopx todo show --json | sed -n 's|.*"verify": *"test -f work/\([^ ]*\).*|\1|p')"
  exit
  ;;
esac

write "notes/$id-$LOOPX_FENCE"
if [ "$(roll finish 4)" != 0 ]; then write "work/$id"; fi
case $(roll mess 30) in
0) did ignored && write "build/$id" ;;
1) did nested && git init -q "nested-$id" && write "nested-$id/file" ;;
2) did submodule && write "vendor/edit-$id" ;;
3) did lock && touch "$(git rev-parse --git-path index.lock)" ;;
4) did rebase && commit "Part of $id" && git rebase -q --exec false HEAD~ || write "notes/$id-in-a-rebase" ;;
5 | 6 | 7) did committed && commit "Part of $id" && write "notes/$id-later" ;;
8 | 9 | 10 | 11) did shared && write shared ;;
12) did died && kill -9 $$ ;;
13) did killed && kill -9 "$PPID" && sleep 5 ;;
14 | 15) did completed && loopx todo complete ;;
16) did amended && loopx todo complete && write "notes/$id-afterwards" ;;
17) did index && echo junk >"$(git rev-parse --git-path index)" ;;
18) did unlinked && rm .git ;;
19) did branch && git switch -qc "side-$id-$LOOPX_FENCE" && commit "Part of $id" ;;
20) did released && loopx todo release && write "notes/$id-afterwards" ;;
esac
exit 0
