"""What a fit starts from: its settings, exclusions and design, and the trials as counts."""
