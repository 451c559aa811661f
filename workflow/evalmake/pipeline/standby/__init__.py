"""Do a stage's imports before its jobs begin, since those take longer than most steps.

On a workstation, the driver gives each stage that has work a *standby*: a process that has imported
the stage, and forks a worker for each of its jobs. A job that finds none does its own imports.
"""
