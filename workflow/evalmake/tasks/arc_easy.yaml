description: Grade-school science questions
version: 1
data: &source {hub: allenai/ai2_arc, name: ARC-Easy, split: test}
prompt: "Question: {{ question }}\nAnswer:"
choices: "{{ choices.text }}"
target: "{{ choices.label.index(answerKey) }}"  # Some questions have the labels 1 to 4.
fewshot: {n: 0, data: {<<: *source, split: train}}
scorer: {name: likelihood, keep_spaces: true}  # as lm-eval does
notes: lm-eval's prompt and scores. Papers give either accuracy or accuracy_norm.
license: CC BY-SA 4.0
citation: |
  @article{clark2018arc,
    title = {Think you have Solved Question Answering? {Try ARC, the AI2 Reasoning Challenge}},
    author = {Clark, Peter and Cowhey, Isaac and Etzioni, Oren and others},
    journal = {arXiv preprint arXiv:1803.05457},
    year = {2018}
  }
