description: The likeliest next step of an everyday activity
version: 1
data: &source
  hub: Rowan/hellaswag
  split: validation
  revision: 218ec52e09a7e7462a5400043bb9a69a41d06b76
transform: evalmake/tasks/hellaswag_rows.py:without_markup
prompt: "{{ query }}"
choices: "{{ endings }}"
target: "{{ label }}"
fewshot: {n: 0, data: {<<: *source, split: train}}
scorer: {name: likelihood, keep_spaces: true}  # as lm-eval does
notes: >-
  lm-eval's prompt and scores, with its removal of WikiHow's bracketed tags. Most papers give
  accuracy_norm, some with 10 examples.
license: MIT
citation: |
  @inproceedings{zellers2019hellaswag,
    title = {{HellaSwag}: Can a Machine Really Finish Your Sentence?},
    author = {Zellers, Rowan and Holtzman, Ari and Bisk, Yonatan and Farhadi, Ali and Choi, Yejin},
    booktitle = {Proceedings of ACL},
    year = {2019}
  }
