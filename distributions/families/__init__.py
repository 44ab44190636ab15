"""The mathematics of each family. `catalogue` gives them their names."""
