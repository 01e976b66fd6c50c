"""What a strategy may ask of a domain: train, duel, give examples."""
