"""The parts of `diff` and `why`, described in docs/explaining.md.

Both read a `log`, see past its `variable` parts with `blanks`, and judge its `wording`. `diff` finds `changes`. `why`
finds `related` logs, weighs the `evidence` of each line, and picks an `excerpt`.
"""
