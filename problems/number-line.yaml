name: Number line with nature
description: From LaValle. Nature adds -1, 0 or 1 to each move. The line ends at -30 and 30.
discount: 0.9
start: 0
system:
  state:
    x: {from: -30, to: 30}
  action:
    u: [-2, 2]
  nature:
    theta: [-1, 0, 1]
  next:
    x: clip(x + u + theta, -30, 30)
  loss: 1 if abs(x) > 1 else 0
