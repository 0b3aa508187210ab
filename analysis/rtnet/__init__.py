"""What RTNet's two estimators share, and the paper's procedure."""
