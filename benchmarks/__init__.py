"""Size, speed and memory of logkiln beside its peers, measured in one run and printed as Markdown."""
