"""RTNet fitted to each person, trial by trial. It knows evidence banks only, so any network can supply them.

`group` learns how the group reads the evidence, `choices` fits a person's choices and RTs, and `ratings` then fits each
strategy to their ratings given those choices. docs/individual.md has the model.
"""
