# Draws labelled points: "train|test CLASS X1 X2 X3 X4".
# The world fixes where the three classes lie. The seed draws a sample from it.
# The first three features tell the classes apart. The last is noise, in large units.
function uniform() { state = state * 16807 % 2147483647; return state / 2147483647 }
function normal() { return sqrt(-2 * log(uniform())) * cos(6.283185307 * uniform()) }
# The squares keep the streams of neighbouring seeds from moving in step.
function reseed(n,  i) {
  state = n % 2147483646 + 1
  for (i = 0; i < 4; i++) { uniform(); state = (state + (state % 65521) ^ 2) % 2147483646 + 1 }
}

BEGIN {
  reseed(world)
  for (class = 1; class <= 3; class++)
    for (f = 1; f <= 3; f++) centre[class, f] = (f == class) * (1.8 + 0.6 * uniform())
  unit = 60 + 60 * uniform()
  spread = 1

  reseed(world * 7919 + seed * 104729)
  for (i = 1; i <= 300; i++) {
    class = 1 + int(3 * uniform())
    line = (i <= 150 ? "train" : "test") " " class
    for (f = 1; f <= 3; f++) line = line " " (centre[class, f] + spread * normal())
    print line, unit * normal()
  }
}
