"""The treevec command: arguments, progress and printing."""
