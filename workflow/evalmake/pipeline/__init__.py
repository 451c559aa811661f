"""What the Snakefile asks while it is parsed: which jobs there are, and which are out of date.

Snakemake's own triggers redo work after a copy and miss a `cp -p`, so they are not relied on.
Each job has a spec file as an input, and that file is rewritten unless the job's receipt shows
that it has done just this. See docs/architecture.md.
"""
