"""Compiled loops: score, search, play and learn."""
