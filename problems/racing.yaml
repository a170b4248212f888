name: Racing car
description: From Berkeley's CS188. Going fast pays double, but may overheat the engine.
discount: 0.5
states: [cool, warm, overheated]
actions: [slow, fast]
terminal: [overheated]
start: cool
transitions:
  cool:
    slow: cool
    fast: {cool: 1/2, warm: 1/2}
  warm:
    slow: [cool, warm]
    fast: overheated
rewards:
  cool: {slow: 1, fast: 2}
  warm: {slow: 1, fast: -10}
