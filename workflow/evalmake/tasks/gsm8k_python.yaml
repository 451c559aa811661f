description: GSM8K, where the model can run Python
version: 1
data:
  hub: openai/gsm8k
  name: main
  split: test
  revision: 740312add88f781978c0658806c59bc2815b9866
prompt: |-
  Solve the problem. To compute something, write a program in a ```python block, and then open an ```output block: what the program prints is filled in for you. Give the final answer as \boxed{ANSWER}.

  {{ question }}
environment: {name: python, by: fence}
max_turns: 5
target: "{{ answer.split('####')[-1] | trim | replace(',', '') }}"
sampling: {max_tokens: 1024}
scorer: number
notes: >-
  Zero-shot, with the blocks of ToRA (Gou et al. 2024) and a prompt of our own, so it is not
  comparable with published scores. It needs `allow_code_execution: true`. For a model that is
  trained to call tools, set `environment: {by: tool}` and a `prompt` that names no blocks.
license: MIT
citation: |
  @article{cobbe2021gsm8k,
    title = {Training Verifiers to Solve Math Word Problems},
    author = {Cobbe, Karl and Kosaraju, Vineet and Bavarian, Mohammad and others},
    journal = {arXiv preprint arXiv:2110.14168},
    year = {2021}
  }
