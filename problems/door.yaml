name: A door and a noisy sensor
description: From Thrun, Burgard and Fox. A push opens a closed door four times in five.
start: [open, closed]
transitions:
  open: {wait: open, push: open}
  closed:
    wait: closed
    push: {open: 0.8, closed: 0.2}
sensor:
  open: {open: 0.6, closed: 0.4}
  closed: {open: 0.2, closed: 0.8}
