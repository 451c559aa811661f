# Two types of request for one document, by a class of the user's.
task: mixed
class: !function code_of_tasks.Mixed
