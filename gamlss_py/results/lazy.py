"""The door through which a verb that scores rows takes a Dask DataFrame."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from gamlss_py.formulas.table import is_partitioned

Verb = TypeVar("Verb", bound=Callable[..., Any])


def also_lazily(verb: Verb) -> Verb:
    """Make a verb return a lazy Dask collection when its rows, `new`, are a Dask DataFrame."""

    @functools.wraps(verb)
    def dispatch(model: Any, new: Any = None, *arguments: Any, **options: Any) -> Any:
        if not is_partitioned(new):
            return verb(model, new, *arguments, **options)
        from gamlss_py.partitioned.scoring import score_partitions

        return score_partitions(model, verb.__name__, new, arguments, options)

    return cast(Verb, dispatch)
