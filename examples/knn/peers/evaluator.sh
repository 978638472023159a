#!/bin/sh
# Has loopx measure the hypothesis in hand. No number passes through this peer.
set -eu
case $LOOPX_TODO_ID in
  promote-*) loopx research promote ;;
  *) loopx research evaluate ;;
esac
