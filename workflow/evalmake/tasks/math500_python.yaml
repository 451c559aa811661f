description: MATH-500, where the model can run Python
version: 1
data:
  hub: HuggingFaceH4/MATH-500
  split: test
  revision: 6e4ed1a2a79af7d8630a6b768ec859cb5af4d3be
id: "{{ unique_id }}"
prompt: |-
  Solve the problem. To compute something, write a program in a ```python block, and then open an ```output block: what the program prints is filled in for you. Give the final answer as \boxed{ANSWER}.

  {{ problem }}
environment: {name: python, by: fence}
max_turns: 5
target: "{{ answer }}"
group_by: subject
scorer: math
notes: >-
  Zero-shot, with the blocks of ToRA (Gou et al. 2024) and a prompt of our own, so it is not
  comparable with published scores. It needs `allow_code_execution: true`. For a model that is
  trained to call tools, set `environment: {by: tool}` and a `prompt` that names no blocks.
license: MIT
citation: |
  @article{hendrycks2021math,
    title = {Measuring Mathematical Problem Solving With the {MATH} Dataset},
    author = {Hendrycks, Dan and Burns, Collin and Kadavath, Saurav and others},
    journal = {arXiv preprint arXiv:2103.03874},
    year = {2021}
  }
  @article{lightman2023verify,
    title = {Let's Verify Step by Step},
    author = {Lightman, Hunter and Kosaraju, Vineet and Burda, Yura and others},
    journal = {arXiv preprint arXiv:2305.20050},
    year = {2023}
  }
