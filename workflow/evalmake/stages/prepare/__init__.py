"""The prepare stage: a task's rows become items, which are the same for every model."""
