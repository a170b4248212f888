name: Umbrella world
description: From Russell and Norvig. The weather is hidden; only the umbrella is seen.
start: [rain, dry]
transitions:
  rain:
    wait: {rain: 0.7, dry: 0.3}
  dry:
    wait: {rain: 0.3, dry: 0.7}
sensor:
  rain: {umbrella: 0.9, none: 0.1}
  dry: {umbrella: 0.2, none: 0.8}
