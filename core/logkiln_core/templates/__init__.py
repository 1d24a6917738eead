"""Readable templates: a layer above the codec's, described in docs/templates.md.

`screen`, `tokens` and `folding` turn one record into its `template`. `words`, `roles` and `grouping` merge
templates into groups. `census` does both for the logs of a query, and `parameters` reads a group's values.
"""
