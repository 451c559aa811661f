description: Function calls in five categories, from the Berkeley Function-Calling Leaderboard
version: 1
source: bfcl
prompt: "{{ question }}"
tools: "{{ function }}"
target: "{{ calls }}"
group_by: category
scorer: tool_calls
notes: >-
  The 1,240 Python questions of August 2024: simple, multiple, parallel, parallel_multiple, and
  relevance, where no function fits. Today's leaderboard has revised questions and more
  categories, so its scores are not comparable. Tools go through the model's own chat template,
  as in the leaderboard's FC mode, and every question weighs the same. A malformed call is never
  right, where the leaderboard takes it for no call. Arguments are parsed, and never evaluated.
license: Apache-2.0
citation: |
  @misc{yan2024bfcl,
    title = {Berkeley Function Calling Leaderboard},
    author = {Yan, Fanjia and Mao, Huanzhi and Ji, Charlie Cheng-Jie and Zhang, Tianjun and
      Patil, Shishir G. and Stoica, Ion and Gonzalez, Joseph E.},
    year = {2024}
  }
