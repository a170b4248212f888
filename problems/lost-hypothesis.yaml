name: Lost hypothesis
description: After 400 signals for A, B is less likely than any float can say; 401 for B bring it back.
transitions:
  A: {wait: A}
  B: {wait: B}
sensor:
  A: {a: 0.9, b: 0.1}
  B: {a: 0.1, b: 0.9}
