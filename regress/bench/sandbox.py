"""Confining one command"""
import subprocess

from harness import REST_SECONDS, Figure, make_project, median_ms

RUNS = 400


def measure(scratch):
    where = make_project(scratch)
    project = where["cwd"]
    commands = [
        ["kigi", "sandbox", "run", "--", "true"],
        ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
         "--tmpfs", "/tmp", "--bind", project, project, "true"],
    ]
    where.update(stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT)
    kigi, bwrap = median_ms(commands, RUNS, rest=REST_SECONDS, **where)
    yield Figure("kigi sandbox run -- true", "ms", kigi, "bwrap", bwrap, at_most=bwrap)
    kigi, bwrap = median_ms(commands, RUNS, **where)
    yield Figure("the same, back to back", "ms", kigi, "bwrap", bwrap)
