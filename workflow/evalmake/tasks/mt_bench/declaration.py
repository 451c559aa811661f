"""What MT-Bench declares as a source of tasks."""

from evalmake.tasks.conversation.declaration import published_source

SOURCE = published_source(
    "evalmake.tasks.mt_bench.rows:prepare", "evalmake.tasks.mt_bench.rows:download"
)
