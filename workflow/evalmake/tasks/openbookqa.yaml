description: Elementary science questions, asked without the book
version: 1
data: &source {hub: allenai/openbookqa, name: main, split: test}
prompt: "{{ question_stem }}"
choices: "{{ choices.text }}"
target: "{{ choices.label.index(answerKey | trim) }}"
fewshot: {n: 0, data: {<<: *source, split: train}}
scorer: {name: likelihood, keep_spaces: true}  # as lm-eval does
notes: lm-eval's prompt and scores. Most papers give accuracy_norm.
license: Apache-2.0
citation: |
  @inproceedings{mihaylov2018openbookqa,
    title = {Can a Suit of Armor Conduct Electricity? {A} New Dataset for Open Book Question Answering},
    author = {Mihaylov, Todor and Clark, Peter and Khot, Tushar and Sabharwal, Ashish},
    booktitle = {Proceedings of EMNLP},
    year = {2018}
  }
