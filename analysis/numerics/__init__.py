"""Hand-written numerical methods that the models share. They know nothing of confidence."""
