"""Fit BMI-for-age centiles to the NHANES children, print them, and draw the chart.

Run ``python examples/bmi_centiles.py [CHART]``. The chart goes to bmi_centiles.png by default.
"""

import argparse

import gamlss_py as gp

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("chart", nargs="?", default="bmi_centiles.png", help="the file to write")
chart = parser.parse_args().chart

kids = gp.datasets.nhanes_children()
fit = gp.gamlss(
    "bmi ~ sex + pb(age, by=sex)", kids, family="BCPE", sigma="pb(age)", nu="pb(age)", tau="pb(age)"
)
print(fit.summary(), end="\n\n")

ages = fit.grid("sex", age=[3, 6, 9, 12, 15, 18])
print(ages.join(fit.centiles(ages)).round(1).to_string(index=False))

fit.plot_centiles("age", by="sex").savefig(chart)
print(f"\nThe chart is in {chart}.")
