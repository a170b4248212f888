name: Pendulum swing-up, bang-bang
description: The angle is 0 upright. The motor is too weak to lift the pendulum in one swing.
discount: 0.98
parameters: {gravity: 9.81, most: 3}
start: pi,0
system:
  state:
    angle: {min: -pi, max: pi, points: 100, wrap: true}
    speed: {min: -8, max: 8, points: 101}
  action:
    torque: [-most, most]
  rates:
    angle: speed
    speed: gravity * sin(angle) - 0.05 * speed + torque
  dt: 0.05
  cost: angle**2 + 0.05 * speed**2
  success: abs(angle) < 0.2 and abs(speed) < 1
