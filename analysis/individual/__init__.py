"""The observer network fitted to each person, trial by trial. It knows evidence banks only, so any network will do.

`choices` states the model of choices and RTs. `group` fits the part of it that people share, and `choice_fit` each
person's own part. `decisions` then simulates a person's decisions, and `ratings` fits each strategy to their ratings
given those. `fitting` does all this for everyone, and `readouts` repeats it for each way of reading the network.
docs/individual.md explains the model.
"""
