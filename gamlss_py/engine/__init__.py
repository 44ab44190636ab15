"""The fitting loop, from starting values to a maximum and its uncertainty."""
