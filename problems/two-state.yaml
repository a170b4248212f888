name: Two states
description: From Puterman. The best action in state 0 changes at a discount of 10/11.
discount: 0.95
transitions:
  0:
    stay: [0, 1]
    leave: 1
  1:
    stay: 1
rewards:
  0: {stay: 5, leave: 10}
  1: -1
