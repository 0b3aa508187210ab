"""What a family of models is, and what its fits hold."""
