"""Logs that are still being written.

`append` (the call) fills a `session`. `publisher` stores its lines as `pieces`, once `forward` has redacted them.
`sealer` chooses the `contents` that `swaps` redacts again as a whole: when a line may reveal a secret, and at the end.
`sweeper` ends the logs of silent writers. `following` reads along, by `position`.
"""
