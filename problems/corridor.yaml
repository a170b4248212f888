name: Sensorless corridor
description: After LaValle. A blind robot finds where it is by driving into the walls.
discount: 1
grid:
  map: |
    . . . . .
    . # # # #
    . # # # #
  cost: 1
