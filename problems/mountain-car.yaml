name: Mountain car
description: From Moore, as Sutton and Barto give it. The engine is too weak to drive straight up.
discount: 1
parameters: {points: 121}
start: -0.5,0
system:
  state:
    x: {min: -1.2, max: 0.6, points: points}
    v: {min: -0.07, max: 0.07, points: points}
  action:
    push: [-1, 0, 1]
  let:
    speed: clip(v + 0.001 * push - 0.0025 * cos(3 * x), -0.07, 0.07)
  next:
    x: x + speed
    v: 0 if x + speed <= -1.2 else speed
  cost: 1
  terminal: x >= 0.5
