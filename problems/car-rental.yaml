name: Car rental
description: >
  From Sutton and Barto. Overnight, cars may be moved from the first lot to the second, or back.
  No lot holds more than 20, so counting requests and returns up to 20 keeps their whole tails.
discount: 0.9
parameters: {room: 20}
system:
  state:
    first: {from: 0, to: room}
    second: {from: 0, to: room}
  action:
    move: {from: -5, to: 5}
  nature:
    asked_first: {poisson: 3, max: room}
    asked_second: {poisson: 4, max: room}
    back_first: {poisson: 3, max: room}
    back_second: {poisson: 2, max: room}
  allowed: move <= first and -move <= second
  let:
    ready_first: min(first - move, room)
    ready_second: min(second + move, room)
    rented_first: min(ready_first, asked_first)
    rented_second: min(ready_second, asked_second)
  next:
    first: min(ready_first - rented_first + back_first, room)
    second: min(ready_second - rented_second + back_second, room)
  reward: 10 * (rented_first + rented_second) - 2 * abs(move)
