description: Short Python programs from a sentence and three tests
version: 2
data: &source
  hub: google-research-datasets/mbpp
  name: full
  split: test
  revision: 4bb6404fdc6cacfda99d4ac4205087b89d32030c
transform: evalmake/tasks/mbpp_rows.py:without_first
id: "{{ task_id }}"
prompt: "You are an expert Python programmer, and here is your task: {{ text }} Your code should pass these tests:\n\n{{ test_list | join('\n') }}\n[BEGIN]\n"
fewshot:
  n: 3
  order: first
  data: {<<: *source, split: prompt}
  answer: "{{ code }}\n[DONE]"
sampling: {max_tokens: 512, stop: ["[DONE]"]}
scorer:
  name: code
  program: "{{ completion }}\n\n{{ test_setup_code }}\n\n{{ test_list | join('\n') }}"
notes: >-
  The paper's prompt and its three examples, problems 2 to 4. It needs
  `allow_code_execution: true`. Unlike lm-eval, it allows 512 tokens, not 256, and runs a
  problem's `test_setup_code`, without which some reference solutions fail.
license: CC-BY-4.0
citation: |
  @article{austin2021mbpp,
    title = {Program Synthesis with Large Language Models},
    author = {Austin, Jacob and Odena, Augustus and Nye, Maxwell and others},
    journal = {arXiv preprint arXiv:2108.07732},
    year = {2021}
  }
