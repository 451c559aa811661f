"""What BFCL declares as a source of tasks."""

from evalmake.tasks.conversation.declaration import published_source

SOURCE = published_source("evalmake.tasks.bfcl.rows:prepare", "evalmake.tasks.bfcl.rows:download")
