"""The twin's tests. They know railcheck only by its command line and its JSON report."""
