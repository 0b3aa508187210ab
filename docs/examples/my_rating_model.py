"""A rating model of your own: people who feel surer when the stimulus was easy to see, whether right or wrong.

    howsure --plugin my_rating_model.py fit trials.csv --models SDT,GN,ConfidenceBoost --out results

The evidence x is normal, with a mean of -d/2 or d/2 and an SD of 1, and the response is the second one if x > c.
The rating comes from a second look at the stimulus, which owes nothing to x. After the second response it reads

    y = (the mean of x) + boost * d + sigma * noise,

and the rating is the number of criteria `theta_plus` below y, plus 1. The first response is the mirror image.
"""

import numpy as np
from scipy.special import ndtr  # the standard normal distribution function: norm.cdf, but many times quicker

from howsure.analysis.sdt import Parameter, normal_shares, rating_model


@rating_model(
    "ConfidenceBoost",
    sigma=Parameter(start=1.0, lower=0.05, upper=20.0),
    # With one level of difficulty, a boost is the same as lower criteria, so it is then held at 0.
    boost=Parameter(start=0.0, lower=-5.0, upper=5.0, with_one_level=0.0),
)
def confidence_boost(
    d: np.ndarray, c: float, theta_minus: np.ndarray, theta_plus: np.ndarray, sigma: float, boost: float
) -> np.ndarray:
    """Return the probability of each response and rating, as [level, stimulus, response, rating]."""
    # Each variable gets its own axis of that table, so that numpy fills in every cell at once.
    d = d.reshape(-1, 1, 1, 1)
    stimulus = np.array([-1, 1]).reshape(2, 1, 1)
    response = np.array([-1, 1]).reshape(2, 1)

    # Multiplying by the response mirrors the axis for the first one, so that more always means surer.
    mean = response * stimulus * d / 2
    criteria = response * np.array([theta_minus, theta_plus])

    response_probability = ndtr(mean - response * c)
    # The share of a normal distribution that lies between each criterion and the next.
    share_of_rating = normal_shares((criteria - mean - boost * d) / sigma)
    return response_probability * share_of_rating
