"""The ``gamlss-py`` command. Only `commands` is loaded until one is run, so that help is quick."""

from .commands import main

__all__ = ["main"]
