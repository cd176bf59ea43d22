"""Confining one command"""
from harness import Figure, make_project, median_ms

RUNS = 100


def measure(scratch):
    where = make_project(scratch)
    project = where["cwd"]
    kigi, bwrap = median_ms([
        ["kigi", "sandbox", "run", "--", "true"],
        ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
         "--tmpfs", "/tmp", "--bind", project, project, "true"],
    ], RUNS, **where)
    yield Figure("kigi sandbox run -- true", "ms", kigi, "bwrap", bwrap, at_most=bwrap)
