# Reads "train CLASS X..." and "test ? X..." lines, and prints a class for each test line.
BEGIN {
  k = 5       # how many neighbours vote
  scale = 0   # whether each feature is divided by its standard deviation
  power = 2   # 2 for Euclidean distance, 1 for Manhattan
  first = 1   # the first feature that is used
}

$1 == "train" {
  label[++n] = $2
  for (f = first; f <= NF - 2; f++) { x[n * 10 + f] = $(f + 2); sum[f] += $(f + 2); squares[f] += $(f + 2) ^ 2 }
}

$1 == "test" {
  for (f = first; f <= NF - 2; f++) {
    unit[f] = scale ? sqrt(squares[f] / n - (sum[f] / n) ^ 2) : 1
    point[f] = $(f + 2) + 0
  }
  kept = 0
  for (i = 1; i <= n; i++) {
    distance = 0
    for (f = first; f <= NF - 2; f++) {
      gap = (x[i * 10 + f] - point[f]) / unit[f]
      distance += power == 2 ? gap * gap : gap < 0 ? -gap : gap
    }
    if (kept == k && distance >= near[k]) continue
    if (kept < k) kept++
    for (j = kept; j > 1 && near[j - 1] > distance; j--) { near[j] = near[j - 1]; who[j] = who[j - 1] }
    near[j] = distance; who[j] = label[i]
  }
  split("", votes)
  winner = who[1]
  for (j = 1; j <= kept; j++) if (++votes[who[j]] > votes[winner]) winner = who[j]
  print winner
}
