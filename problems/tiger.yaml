name: Tiger
description: From Kaelbling, Littman and Cassandra. Listen, or open a door; the game then resets.
discount: 0.95
transitions:
  tiger-left:
    listen: tiger-left
    open-left: &reset [tiger-left, tiger-right]
    open-right: *reset
  tiger-right:
    listen: tiger-right
    open-left: *reset
    open-right: *reset
rewards:
  "*": {listen: -1}
  tiger-left: {open-left: -100, open-right: 10}
  tiger-right: {open-left: 10, open-right: -100}
observations: [hear-left, hear-right]
sensor:
  "*": [hear-left, hear-right]
sensor_after:
  listen:
    tiger-left: {hear-left: 0.85, hear-right: 0.15}
    tiger-right: {hear-left: 0.15, hear-right: 0.85}
