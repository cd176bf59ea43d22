"""Deciding a call"""
import subprocess

from harness import BUILD, Figure


def measure(scratch):
    microseconds = float(subprocess.check_output([BUILD / "regress/bench/rules"]))
    yield Figure("slowest of four calls against 1,000 rules", "ms", microseconds / 1000, at_most=1)
