include: _sums_yaml
task: parity
output_type: multiple_choice
process_docs: !function code_of_tasks.with_parity
description: "Say whether the sum is odd.\n\n"
doc_to_choice: ["no", "yes"]
doc_to_target: odd
metric_list:
  - metric: acc
  - metric: acc_mutual_info
  - metric: f1
  - metric: brier_score
