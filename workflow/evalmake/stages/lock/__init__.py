"""The lock file: writing it, checking a run against it, and packing it for a reviewer."""
