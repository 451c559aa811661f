# yaml-language-server: $schema=../schema.json
# Two learning rates, each with several seeds and checkpoints. Each run's best checkpoint on `dev`
# is reported on the other tasks, and then averaged over seeds.
baseline: lr1e-5

models:
  low: {path: runs/lr1e-5/seed*/checkpoint-*, group: lr1e-5, select: {by: dev}}
  high: {path: runs/lr1e-4/seed*/checkpoint-*, group: lr1e-4, select: {by: dev}}

tasks:
  dev:                          # The first 500 training problems. Keep them out of training.
    extends: gsm8k
    data: {hub: openai/gsm8k, name: main, split: train}
    limit: 500
    fewshot: 0
  gsm8k: {}
  math500: {}

report:
  name: grid                    # The main table is \ref{tab:results-grid}.
  rows: selected
  spread: std
  averages: {mean: [gsm8k, math500]}
  labels: {gsm8k: GSM8K, math500: MATH-500, mean: Mean}
