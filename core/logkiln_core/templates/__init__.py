"""Readable templates: a layer above the codec's, described in docs/templates.md.

`screen`, `tokens` and `folding` turn one record into its `template`. Users keep ids, so what these four make of a
record is frozen. `words`, `roles` and `grouping` merge templates into groups, and are free to change. `census` does
both for the logs of a query, `totals` adds them up, and `parameters` reads a group's values.
"""
