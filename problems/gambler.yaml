name: Gambler
description: From Sutton and Barto. The value of a capital is the chance of reaching the goal.
discount: 1
parameters: {goal: 100, p: 0.4}
system:
  state:
    capital: {from: 0, to: goal}
  action:
    stake: {from: 1, to: goal // 2}
  nature:
    win: {values: [1, 0], probabilities: [p, 1 - p]}
  allowed: stake <= min(capital, goal - capital)
  next:
    capital: capital + stake if win else capital - stake
  reward: 1 if next.capital == goal else 0
  terminal: capital == 0 or capital == goal
