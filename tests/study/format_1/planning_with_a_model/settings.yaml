# As ../settings.yaml, for the planners that ask a model.
maps: {layout: "S.G"}
planners:
  - {name: "rap:smollm2:135m", depth: 2, iterations: 10}
  - {name: cot, model: "smollm2:135m", depth: 3, timeout: 300}
episodes: 2
