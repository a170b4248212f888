q1: {cool: 2.75, warm: 1.75
q2: right
