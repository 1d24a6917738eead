"""The way in: `inputs` and their `labelling`, then `packing` or `pushing`, and `verifying` that they arrived."""
