"""Logs that are still being written.

`append` (the call) fills a `session`. `publisher` stores its lines as `pieces`, once `forward` has redacted them.
`sealer` swaps in the whole log, redacted again. `following` reads along, by `position`.
"""
