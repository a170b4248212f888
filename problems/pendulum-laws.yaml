name: Pendulum swing-up, choosing a control law
description: The policy picks a controller for each step. The angle is 0 upright.
discount: 0.98
parameters: {gravity: 9.81, most: 3}
start: pi,0
system:
  state:
    angle: {min: -pi, max: pi, points: 60, wrap: true}
    speed: {min: -8, max: 8, points: 61}
  action:
    torque:
      laws:
        hold: clip(-30 * angle - 8 * speed, -most, most)
        pump: most if speed >= 0 else -most
        coast: 0
  rates:
    angle: speed
    speed: gravity * sin(angle) - 0.05 * speed + torque
  dt: 0.05
  cost: angle**2 + 0.05 * speed**2 + 0.001 * torque**2
  success: abs(angle) < 0.2 and abs(speed) < 1
