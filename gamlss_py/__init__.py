"""Distributional regression (GAMLSS) and centile curves."""

from pkgutil import extend_path

import lazy_loader

# From a checkout's root this folder hides the installed package, which holds the sibling folders.
__path__ = extend_path(__path__, __name__)

# The public names are in __init__.pyi. Loading them late lets `gamlss-py --help` start at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
