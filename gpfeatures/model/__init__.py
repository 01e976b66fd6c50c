"""The linear model and its file format."""
