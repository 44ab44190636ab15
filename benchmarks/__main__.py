"""Print the benchmarks: ``python -m benchmarks [GROUP ...]``, from the root of the repository.

RSCRIPT names R's Rscript, and GAMLSS_REFERENCE_DATA the folder of outside data.
"""

import argparse

import pandas as pd

from . import cases, growth, interfaces, quantile_cases, scaling, selection
from .runner import compare


def main() -> None:
    """Run the groups that were asked for."""
    compared = {**cases.GROUPS, **interfaces.COMPARED, **quantile_cases.GROUPS}
    groups = {
        **compared,
        **scaling.GROUPS,
        **interfaces.GROUPS,
        **selection.GROUPS,
        **growth.GROUPS,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(groups)}")
    for name in parser.parse_args().groups or groups:
        if name not in groups:
            parser.error(f"there is no group {name!r}")
        if name in compared:
            table = pd.DataFrame([row for case in compared[name]() for row in compare(case)])
        else:
            table = pd.DataFrame(groups[name]())
        print(f"\n{name}: {groups[name].__doc__}")
        print(table.to_string(index=False, float_format="{:.4g}".format, na_rep="-"), flush=True)
        if name == "families":
            print(table["times_faster"].agg(["count", "min", "median", "max"]).round(1).to_string())


main()
