name: Inventory
description: An order arrives at once, and demand that finds no stock is lost.
discount: 0.95
parameters: {room: 12, fixed: 6, unit: 1, holding: 0.3, shortage: 5}
start: 0
system:
  state:
    stock: {from: 0, to: room}
  action:
    order: {from: 0, to: room}
  nature:
    demand: {values: [0, 1, 2, 3, 4], probabilities: [0.1, 0.2, 0.4, 0.2, 0.1]}
  allowed: stock + order <= room
  let:
    net: stock + order - demand
  next:
    stock: max(net, 0)
  cost: (fixed if order else 0) + unit * order + holding * next.stock + shortage * max(-net, 0)
