description: Python functions from their docstrings, run against tests
version: 2
data:
  hub: openai/openai_humaneval
  split: test
  revision: 7dce6050a7d6d172f3cc5c32aa97f52fa1a2e544
id: "{{ task_id }}"
prompt: "{{ prompt }}"
sampling: {max_tokens: 1024}
completion_stop: ["\nclass", "\ndef", "\n#", "\nif", "\nprint"]
scorer:
  name: code
  program: "{{ prompt }}{{ completion }}\n\n{{ test }}\n\ncheck({{ entry_point }})"
notes: >-
  The paper's prompt and stop strings, as in lm-eval. It needs `allow_code_execution: true`.
  Give a chat model `mode: qa`. It then has no stop strings, and its block of code is run after
  the prompt. For pass@K, set a temperature and `n`.
license: MIT
citation: |
  @article{chen2021humaneval,
    title = {Evaluating Large Language Models Trained on Code},
    author = {Chen, Mark and Tworek, Jerry and Jun, Heewoo and others},
    journal = {arXiv preprint arXiv:2107.03374},
    year = {2021}
  }
