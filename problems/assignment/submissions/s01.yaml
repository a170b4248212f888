q1: {cool: 2.75, warm: 7/4}
q2: |
  > > > +
  ^ # ^ -
  ^ < < <
q3: {Sun: 72.7%, Rain: 27.3%}
q4: [right, suck, left, suck]
q5: 1.25
