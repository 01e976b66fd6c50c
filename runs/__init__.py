"""Shipped recipes, benchmarks and checks against outside engines."""
