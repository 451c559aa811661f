"""Keep each run's summary, protocol and item scores, for `evalmake history` and `evalmake diff`."""
