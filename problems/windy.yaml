name: Windy grid
description: From Sutton and Barto. The wind pushes up, by the column being left.
discount: 1
grid:
  map: |
    . . . . . . . . . .
    . . . . . . . . . .
    . . . . . . . . . .
    S . . . . . . G . .
    . . . . . . . . . .
    . . . . . . . . . .
    . . . . . . . . . .
  wind: [0, 0, 0, 1, 1, 1, 2, 2, 1, 0]
  reward: -1
  cells:
    G: {terminal: 0}
