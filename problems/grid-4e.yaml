name: The 4x3 world, paid on entering an exit
description: As in Russell and Norvig's 4th edition. Entering an exit pays 1 or -1 in place of the step.
discount: 1
parameters:
  step: -0.04
grid:
  map: |
    . . . +
    . # . -
    S . . .
  slip: 0.2
  reward: step
  coordinates: xy
  first: 1
  cells:
    "+": {terminal: 0, reward: 1}
    "-": {terminal: 0, reward: -1}
