"""The plug-in contract: what a game must say, how it is found, and its checker."""
