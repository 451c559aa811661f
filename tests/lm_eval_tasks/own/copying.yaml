include: _sums_yaml
task: copying
output_type: generate_until
doc_to_target: question
gen_prefix: "It was:"
generation_kwargs:
  until: ["\n", "<|user|>"]
  max_gen_toks: 12
filter_list:
  - name: lower
    filter:
      - function: lowercase
      - function: take_first
metric_list:
  - metric: chrf
  - metric: !function code_of_tasks.length
    aggregation: !function code_of_tasks.longest
    higher_is_better: false
