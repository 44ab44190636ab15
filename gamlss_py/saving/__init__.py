"""Models and references as versioned JSON. docs/saved-format.md is the contract.

Each module writes and reads one part of that format. The names in the file belong to the format:
when a class changes, its reader and writer change with it, and the file stays as it is.
"""

from .document import load, save

__all__ = ["load", "save"]
