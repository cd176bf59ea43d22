#!/usr/bin/python3 -B
"""usage: run.py [TOPIC...]

Runs benchmarks and prints each figure beside its peer and target. `make bench` starts this under
regress/isolate. A topic is any other module here with a function measure(scratch), which takes an
empty directory and yields harness.Figure objects. The status is 1 if a target is missed.
"""
import importlib
import os
import pathlib
import platform
import re
import sys
import tempfile

COLUMNS = "  {:<42}{:>12}  {:<22}{:>7}  {}"


def find_topics():
    names = sorted(path.stem for path in pathlib.Path(__file__).parent.glob("*.py"))
    modules = {name: importlib.import_module(name) for name in names if name != "run"}
    return {name: module for name, module in modules.items() if hasattr(module, "measure")}


def describe_machine():
    model = re.search(r"^model name\s*: (.*)", pathlib.Path("/proc/cpuinfo").read_text(), re.M)
    return (f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
            f"Linux {platform.release()}, load {os.getloadavg()[0]:.1f}")


def quantity(value, unit):
    digits = 0 if value >= 100 else 1 if value >= 10 else 2 if value >= 0.1 else 4
    return f"{value:.{digits}f} {unit}"


def show(figure):
    peer = ratio = target = ""
    if figure.peer:
        peer = f"{quantity(figure.peer_value, figure.unit):>12} {figure.peer}"
        ratio = f"{figure.value / figure.peer_value:.3f}"
    for sign, bound in ("<=", figure.at_most), (">=", figure.at_least):
        if bound is not None:
            target = f"{sign} {quantity(bound, figure.unit)}: {'met' if figure.met else 'MISSED'}"
    print(COLUMNS.format(figure.name, quantity(figure.value, figure.unit), peer, ratio,
                         target).rstrip(), flush=True)


def main():
    # As its peers are. A program that a linker has just written is mapped more slowly.
    os.environ["PATH"] = f"{os.environ['KIGI_BUILD']}/installed/bin:{os.environ['PATH']}"
    topics = find_topics()
    chosen = sys.argv[1:] or topics
    for name in set(chosen) - set(topics):
        sys.exit(f"run.py: no topic {name}; there are: {', '.join(topics)}")
    print(describe_machine(), end="\n\n")
    print(COLUMNS.format("", "kigi", f"{'peer':>12}", "ratio", "target"))
    missed = 0
    for name in chosen:
        print(topics[name].__doc__.partition("\n")[0], flush=True)
        with tempfile.TemporaryDirectory(dir=pathlib.Path.home()) as scratch:
            for figure in topics[name].measure(pathlib.Path(scratch)):
                show(figure)
                missed += not figure.met
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
