"""howsure runs confidence experiments and models them."""
