name: The 4x3 world
description: Russell and Norvig's grid, as in their 3rd edition. An exit is worth 1 or -1.
discount: 1
parameters:
  step: -0.04
  slip: 0.2
grid:
  map: |
    . . . +
    . # . -
    S . . .
  slip: slip
  reward: step
  coordinates: xy
  first: 1
  cells:
    "+": {terminal: 1}
    "-": {terminal: -1}
