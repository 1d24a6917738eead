"""The .kiln format around the codec, which docs/format.md specifies.

Writing: `packing` fills a `draft`, whose `index` and streams become `frames` in the `container` of a `file`.
Reading: a `source` gives `segment`s, which a `cache` keeps.
"""
