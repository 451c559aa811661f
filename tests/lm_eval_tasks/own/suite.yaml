group: suite
task:
  - task: parity
    num_fewshot: 2
  - copying
  - group: inner
    task:
      - task: digit
        dataset_path: lab/sums
        test_split: test
        output_type: multiple_choice
        process_docs: !function code_of_tasks.first_five
        doc_to_text: question
        doc_to_choice: ["1", "2", "yes"]
        doc_to_target: 1
        metric_list:
          - metric: acc
    aggregate_metric_list:
      - metric: acc
aggregate_metric_list:
  - metric: acc
    weight_by_size: false
  - metric: chrf
