"""The track stage: the summary's scores go to the config's trackers."""
