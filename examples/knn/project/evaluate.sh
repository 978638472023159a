#!/bin/sh
# Prints the accuracy of knn.awk on a fresh sample. The model never sees a test label.
set -eu
export LC_ALL=C
awk -v world="$(cat world)" -v seed="${LOOPX_SEED:-1}" -f data.awk >sample.tmp
awk '$1 == "test" { $2 = "?" } 1' sample.tmp | awk -f knn.awk >predicted.tmp
awk '$1 == "test" { n++; if ((getline guess <"predicted.tmp") > 0 && guess == $2) right++ }
     END { printf "accuracy=%.4f\n", right / n }' sample.tmp
rm sample.tmp predicted.tmp
