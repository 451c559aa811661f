"""Training data made of a model's sampled responses."""

from evalmake.stages.export.dataset import FORMS, write_dataset

__all__ = ["FORMS", "write_dataset"]
