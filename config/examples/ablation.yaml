# yaml-language-server: $schema=../schema.json
# Three prompts, each with and without worked examples. `evalmake plan` counts the requests.
models:
  qwen: Qwen/Qwen3-1.7B-Base
  smol: HuggingFaceTB/SmolLM2-1.7B

tasks:
  gsm8k:
    variants:                   # The first is the reference, at the grid's first point.
      plain: {}
      steps: {prompt: "Question: {{ question }}\nAnswer: Let's think step by step."}
      terse: {prompt: "Q: {{ question }}\nA:", sampling: {stop: ["Q:"]}}
    grid: {fewshot.n: [5, 0]}

report:
  name: ablation
  labels: {gsm8k: GSM8K}
