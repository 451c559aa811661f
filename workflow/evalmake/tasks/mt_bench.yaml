description: 80 open questions of two turns, each turn rated from 1 to 10 by a judge
version: 1
source: mt_bench
turns: "{{ questions }}"
group_by: category
cluster: question_id
sampling: {max_tokens: 1024}
scorer:
  name: judge
  model: judge
  scale: [1, 10]
  system: "{{ judge_system }}"
  rubric: "{% for piece in judge_prompt %}{{ piece }}{{ all_responses[loop.index0] | default('') }}{% endfor %}"
  sampling: {max_tokens: 2048}
notes: >-
  FastChat's single-answer grading, with its judge prompts, GPT-4's reference answers, and its
  temperature for each category unless you set one. It needs a model called `judge` under
  `judges`. Published scores are GPT-4's, and another judge's are not comparable. Each turn is an
  item, and `group_by: turn` scores the two apart. A verdict that cannot be read counts as 1,
  where FastChat leaves it out. The model's own chat template is used, with no system prompt.
license: Apache-2.0
citation: |
  @inproceedings{zheng2023judging,
    title = {Judging {LLM}-as-a-Judge with {MT-Bench} and Chatbot Arena},
    author = {Zheng, Lianmin and Chiang, Wei-Lin and Sheng, Ying and others},
    booktitle = {Advances in Neural Information Processing Systems},
    year = {2023}
  }
