name: Finding oneself on a map
description: The robot may start anywhere, and senses which sides have a wall.
discount: 0.95
parameters:
  noise: 0
grid:
  map: |
    . . . # . . .
    . # . . . # .
    . . . # . . G
  reward: -1
  sensor: walls
  noise: noise
  cells:
    G: {terminal: 0}
