"""Built-in games. The core finds them through entry points, as it does a user's."""
