name: Weather forecast
description: From Berkeley's CS188.
start: {sun: 0.8, rain: 0.2}
transitions:
  sun:
    wait: {sun: 0.6, rain: 0.4}
  rain:
    wait: {sun: 0.1, rain: 0.9}
sensor:
  sun: {good: 0.8, bad: 0.2}
  rain: {good: 0.3, bad: 0.7}
