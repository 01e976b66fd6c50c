"""Features: DEAP trees, the circuit that they compile to, and their text form."""
