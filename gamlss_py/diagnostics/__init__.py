"""Tables that show what a fit says, and how well it fits."""
