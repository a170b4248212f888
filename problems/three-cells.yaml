name: Three cells
description: From Berkeley's CS188, to replay episodes/three-cells.csv on.
discount: 0.5
states: [top, mid, bottom, done]
start: mid
terminal: [done]
transitions:
  top: {exit: done}
  mid: {north: top, south: bottom}
  bottom: {exit: done}
rewards: {top: -10, bottom: 10}
