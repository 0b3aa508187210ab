"""What every other part needs. It imports nothing else of howsure."""
