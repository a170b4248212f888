name: Maximisation bias
description: >
  After Sutton and Barto. Going left loses 0.1 on average, but the best of ten noisy estimates
  looks like a gain. The noise here is 1 either way.
discount: 1
start: A
terminal: [end]
transitions:
  - {state: A, action: left, next: B}
  - {state: A, action: right, next: end}
  - {state: B, action: b0, next: end, probability: 1/2, reward: 0.9}
  - {state: B, action: b0, next: end, probability: 1/2, reward: -1.1}
  - {state: B, action: b1, next: end, probability: 1/2, reward: 0.9}
  - {state: B, action: b1, next: end, probability: 1/2, reward: -1.1}
  - {state: B, action: b2, next: end, probability: 1/2, reward: 0.9}
  - {state: B, action: b2, next: end, probability: 1/2, reward: -1.1}
  - {state: B, action: b3, next: end, probability: 1/2, reward: 0.9}
  - {state: B, action: b3, next: end, probability: 1/2, reward: -1.1}
  - {state: B, action: b4, next: end, probability: 1/2, reward: 0.9}
  - {state: B, action: b4, next: end, probability: 1/2, reward: -1.1}
  - {state: B, action: b5, next: end, probability: 1/2, reward: 0.9}
  - {state: B, action: b5, next: end, probability: 1/2, reward: -1.1}
  - {state: B, action: b6, next: end, probability: 1/2, reward: 0.9}
  - {state: B, action: b6, next: end, probability: 1/2, reward: -1.1}
  - {state: B, action: b7, next: end, probability: 1/2, reward: 0.9}
  - {state: B, action: b7, next: end, probability: 1/2, reward: -1.1}
  - {state: B, action: b8, next: end, probability: 1/2, reward: 0.9}
  - {state: B, action: b8, next: end, probability: 1/2, reward: -1.1}
  - {state: B, action: b9, next: end, probability: 1/2, reward: 0.9}
  - {state: B, action: b9, next: end, probability: 1/2, reward: -1.1}
