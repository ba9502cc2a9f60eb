# A study that needs no server and takes seconds:
#   gridabs study run examples/studies/small.yaml --out small
#   gridabs study report small
maps: [GridAbs-3x3-perfect, GridAbs-5x5-none, GridAbs-5x5-partial, GridAbs-5x5-perfect, maze.txt]
providers:
  - random
  - {name: random, clusters: 4}
  - {name: repaired, provider: random}
  - {name: random, best_of: 5}
  - {name: exact, matching: onto}
  - {name: irrelevance, kind: a_star}
samples: 20
planners:
  - {name: mcts, simulations: [8, 32, 128], depth: 32}
  - {name: graph, simulations: [2, 4, 16]}
episodes: 100
learners: [q-learning]
seed: 0
