"""Set a table as LaTeX that fits the page, in one column or two, with `booktabs` alone."""
