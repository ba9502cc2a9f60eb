# The study in this folder was run and exported by gridabs 0.1.0, with SmolLM2-135M-Instruct behind Ollama.
# Every later version must open it with the same tables, and find nothing left to run. Never regenerate it.
maps:
  - GridAbs-3x3-perfect
  - {source: maze.txt, slip: 0.2, step_cost: 0.01, max_steps: 12}
providers:
  - random
  - "random:3"
  - {name: random, clusters: 99}
  - {name: exact, matching: onto}
  - {name: irrelevance, kind: q_star, epsilon: 0.1}
  - "metric:1e-2"
  - "repaired:random"
  - {name: repaired, provider: {name: random, clusters: 2}, matching: one-to-one}
  - {name: "stored_plugins:by_distance", band: 2}
  - "stored_plugins:forgetful"
  - {name: llm, model: {name: "smollm2:135m", family: smollm2, size: 0.135}, prompt: 1, answer_format: labels}
  - {name: llm, model: "smollm2:135m", prompt: 0, feedback: 1, attempts: 1, max_tokens: 60}
  - "repaired:llm:smollm2:135m,prompt=1,answer_format=labels"
samples: 2
planners:
  - {name: mcts, simulations: [4, 16], depth: 8}
  - "graph:2"
  - astar
  - "stored_plugins:wanderer"
episodes: 10
seed: 3
