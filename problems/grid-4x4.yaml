name: The 4x4 grid with two exits
description: From Sutton and Barto, who evaluate the uniform policy on it.
discount: 1
grid:
  map: |
    T . . .
    . . . .
    . . . .
    . . . T
  reward: -1
  cells:
    T: {terminal: 0}
