"""Settings, budgets, run folders and comparisons."""
