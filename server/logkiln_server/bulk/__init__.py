"""Per-segment work on a Dask cluster: cluster (the connection), task (what travels), and one module for each kind.

The cluster only ever saves time. Whatever it cannot do, the server does itself, with the same function.
"""
