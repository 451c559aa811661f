description: BIG-Bench Hard, 27 reasoning tasks with chain of thought
version: 2
data:
  hub: SaylorTwift/bbh
  split: test
  name: [
    boolean_expressions, causal_judgement, date_understanding, disambiguation_qa, dyck_languages,
    formal_fallacies, geometric_shapes, hyperbaton, logical_deduction_five_objects,
    logical_deduction_seven_objects, logical_deduction_three_objects, movie_recommendation,
    multistep_arithmetic_two, navigate, object_counting, penguins_in_a_table,
    reasoning_about_colored_objects, ruin_names, salient_translation_error_detection, snarks,
    sports_understanding, temporal_sequences, tracking_shuffled_objects_five_objects,
    tracking_shuffled_objects_seven_objects, tracking_shuffled_objects_three_objects, web_of_lies,
    word_sorting
  ]
transform: evalmake/tasks/bbh_rows.py:with_examples
prefix: "{{ examples }}\n\n"
prompt: "Q: {{ input }}\nA: Let's think step by step."
target: "{{ target }}"
sampling: {max_tokens: 1024, stop: ["\nQ:"]}
group_by: subset
scorer:
  - bbh
  - name: regex
    label: authors
    # After a line's last "answer is": its only option letter, or else all the rest.
    pattern: '(?m)^.*answer is[:* ]*+(\([A-Z]\)(?!.*\([A-Z]\))|.*[^\s.*])'
    ignore_case: true
notes: >-
  The authors' three worked examples for each task, which are downloaded from their repository
  unless a row brings its own `examples`. lm-eval's bbh_cot_fewshot has the same ones, but puts
  a line break after each "step by step.", and stops at any capital Q or blank line. Here "Q:"
  ends an answer only at the start of a line, and the last stated answer counts. `accuracy` is
  the mean over questions, as in lm-eval; the paper averages over tasks. It reads a chat model's
  forms too, such as a bare or boxed letter. `authors:accuracy` takes only the examples' own
  form, "the answer is (B)", and is the one to compare with published figures.
license: MIT
citation: |
  @article{suzgun2022bbh,
    title = {Challenging {BIG-Bench} Tasks and Whether Chain-of-Thought Can Solve Them},
    author = {Suzgun, Mirac and Scales, Nathan and Sch{\"a}rli, Nathanael and others},
    journal = {arXiv preprint arXiv:2210.09261},
    year = {2022}
  }
