"""All that knows Snakemake: which steps are out of date, and the jobs that do them.

Snakemake's own triggers redo work after a copy and miss a `cp -p`, so they are not relied on.
See docs/architecture.md.
"""
