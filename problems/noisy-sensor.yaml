name: A position seen through noise
description: The move may slip, and the reading may be one off either way.
discount: 0.9
system:
  state:
    x: {from: 0, to: 6}
  action:
    u: [-1, 0, 1]
  nature:
    grips: {values: [1, 0], probabilities: [0.8, 0.2]}
  next:
    x: clip(x + u * grips, 0, 6)
  cost: abs(x - 3)
  sensor:
    noise:
      phi: {values: [-1, 0, 1], probabilities: [1/4, 1/2, 1/4]}
    reading: x + phi
