name: Sensorless vacuum
description: >
  From Russell and Norvig. A state is the robot's room, then each room: d for dirty, c for clean.
  The goal is left-cc or right-cc.
discount: 1
transitions:
  left-dd: {left: left-dd, right: right-dd, suck: left-cd}
  right-dd: {left: left-dd, right: right-dd, suck: right-dc}
  left-dc: {left: left-dc, right: right-dc, suck: left-cc}
  right-dc: {left: left-dc, right: right-dc, suck: right-dc}
  left-cd: {left: left-cd, right: right-cd, suck: left-cd}
  right-cd: {left: left-cd, right: right-cd, suck: right-cc}
  left-cc: {left: left-cc, right: right-cc, suck: left-cc}
  right-cc: {left: left-cc, right: right-cc, suck: right-cc}
cost: 1
