name: The 5x5 grid with two jumps
description: From Sutton and Barto. Any action at A or B jumps and pays; bumping an edge costs 1.
discount: 0.9
grid:
  map: |
    . A . B .
    . . . . .
    . . . . .
    . . . . .
    . . . . .
  bump: -1
  cells:
    A: {jump: {to: r4c1, reward: 10}}
    B: {jump: {to: r2c3, reward: 5}}
