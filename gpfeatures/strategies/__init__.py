"""Strategies decide which features to add or drop; proposers invent them."""
