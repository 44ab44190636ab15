"""Timings beside R, and simulations of coverage and convergence."""
