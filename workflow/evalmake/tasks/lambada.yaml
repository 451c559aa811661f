description: The last word of a passage from a novel
version: 1
data: {hub: EleutherAI/lambada_openai, name: default, split: test}
prompt: "{{ text.rpartition(' ')[0] }}"
target: "{{ text.rpartition(' ')[2] }}"
scorer: {name: likelihood, keep_spaces: true}  # as lm-eval does
notes: >-
  lm-eval's lambada_openai, which keeps case and punctuation. An answer is right if greedy
  decoding would give the word. Perplexity is that of the word.
license: CC BY 4.0; OpenAI's version is under a modified MIT licence
citation: |
  @inproceedings{paperno2016lambada,
    title = {The {LAMBADA} dataset: Word prediction requiring a broad discourse context},
    author = {Paperno, Denis and Kruszewski, Germ{\'a}n and Lazaridou, Angeliki and others},
    booktitle = {Proceedings of ACL},
    year = {2016}
  }
