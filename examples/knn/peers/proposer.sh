#!/bin/sh
# Proposes the first round of ideas.txt that is not yet in the graph.
# Its columns: round, id, parent, the file to change, how to change it, the idea.
set -eu
wanted=
while IFS='|' read -r round id parent _ _ text; do
  if [ -z "$wanted" ] && ! loopx research show "$id" >/dev/null 2>&1; then wanted=$round; fi
  if [ "$round" = "$wanted" ]; then loopx research propose "$text" --id "$id" --parent "$parent"; fi
done <"$(dirname "$0")/../ideas.txt"
[ -n "$wanted" ] || loopx todo complete --evidence "Every idea has been tried" --no-follow-up
