name: A cycle that nature may repeat
description: From LaValle. The expected loss is finite, and the worst case is not.
discount: 1
start: I
terminal: [goal]
transitions:
  I: {go: A}
  A: {go: B}
  B: {go: [goal, C]}
  C: {go: D}
  D: {go: A}
loss: 1
