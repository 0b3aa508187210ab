"""What the two estimators of a confidence strategy share, and the paper's procedure.

Shared: `preparation` checks the trials and gets the network's banks, `coding` turns trials into arrays, `posterior`
gives posteriors, and `noisy_ratings` fits ratings to a strategy's `scores`.

The paper's procedure: `matching` suits the network to the group, `sample` takes its simulated trials, `criteria` fits
each person, and `fitting` joins the three. `allowances` then checks whether the ranking survives other settings.
"""
