name: Cliff walking
description: From Sutton and Barto. Stepping off the cliff pays -100 and returns to the start.
discount: 1
grid:
  map: |
    . . . . . . . . . . . .
    . . . . . . . . . . . .
    . . . . . . . . . . . .
    S C C C C C C C C C C G
  reward: -1
  cells:
    C: {teleport: S, reward: -100}
    G: {terminal: 0}
