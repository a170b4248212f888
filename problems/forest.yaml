name: Forest management
description: From the MDP toolbox. A forest of age 0, 1 or 2 may be left to grow, or cut.
discount: 0.9
parameters:
  fire: 0.1
transitions:
  0:
    wait: {0: fire, 1: 1 - fire}
    cut: 0
  1:
    wait: {0: fire, 2: 1 - fire}
    cut: 0
  2:
    wait: {0: fire, 2: 1 - fire}
    cut: 0
rewards:
  1: {cut: 1}
  2: {wait: 4, cut: 2}
