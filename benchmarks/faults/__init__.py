"""Kill servers at work, fill their disk and damage a segment, and check that they keep what they acknowledged.

`servers` starts and kills them. `work` keeps them busy, and tells the `model` what was asked and answered. `rounds`
brings on the faults, and has the model check the store after each.
"""
