description: The better of two ways to reach a physical goal
version: 1
data: &source {hub: baber/piqa, split: validation}
prompt: "Question: {{ goal }}\nAnswer:"
choices: ["{{ sol1 }}", "{{ sol2 }}"]
target: "{{ label }}"
fewshot: {n: 0, data: {<<: *source, split: train}}
scorer: {name: likelihood, keep_spaces: true}  # as lm-eval does
notes: lm-eval's prompt and scores, on its copy of the data.
license: AFL-3.0
citation: |
  @inproceedings{bisk2020piqa,
    title = {{PIQA}: Reasoning about Physical Commonsense in Natural Language},
    author = {Bisk, Yonatan and Zellers, Rowan and Le Bras, Ronan and Gao, Jianfeng and Choi, Yejin},
    booktitle = {Proceedings of AAAI},
    year = {2020}
  }
