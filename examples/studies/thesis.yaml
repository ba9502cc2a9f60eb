# The study of Dennis Lentschig's thesis, "Can we use LLMs for abstraction in MDPs?" (TU Delft, 2025).
# It needs an Ollama server with these models, and days of GPU time; --dry-run counts the work.
maps:
  - {source: [GridAbs-3x3-none, GridAbs-3x3-partial, GridAbs-3x3-perfect], max_steps: 8}
  - {source: [GridAbs-5x5-none, GridAbs-5x5-partial, GridAbs-5x5-perfect], max_steps: 12}
  - {source: [GridAbs-9x9-none, GridAbs-9x9-partial, GridAbs-9x9-perfect], max_steps: 20}
providers:
  - name: llm
    model:
      - {name: "deepseek-r1:7b", family: deepseek-r1, size: 7}
      - {name: "deepseek-r1:8b", family: deepseek-r1, size: 8}
      - {name: "deepseek-r1:14b", family: deepseek-r1, size: 14}
      - {name: "deepseek-r1:32b", family: deepseek-r1, size: 32}
      - {name: "deepseek-r1:70b", family: deepseek-r1, size: 70}
      - {name: "llama3.1:8b", family: llama, size: 8}
      - {name: "llama3.1:70b", family: llama, size: 70}
      - {name: "llama3.3:70b", family: llama, size: 70}
    prompt: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]
    answer_format: free
    restate: true
samples: 20
planners:
  - {name: mcts, simulations: [8, 16, 32, 64, 128, 256, 512], depth: [8, 16, 32, 64, 128], c: 1.4}
episodes: 150
rank_by: composite
seed: 0
