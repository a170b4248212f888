name: Random walk
description: From Sutton and Barto. Leaving on the right pays 1, so the values are 1/6 to 5/6.
discount: 1
start: C
terminal: [left, right]
transitions:
  A: {walk: [left, B]}
  B: {walk: [A, C]}
  C: {walk: [B, D]}
  D: {walk: [C, E]}
  E: {walk: [D, right]}
paid_on: entering
rewards: {right: 1}
