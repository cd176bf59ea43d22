"""Real work, inside the sandbox and outside"""
import shutil
import statistics
import subprocess

from harness import SOURCE, Figure, make_project, median_ms

DIRECTORIES = 5000
FILES_EACH = 20
MARGIN = 1.05
PARTS = ["lib", "mk", "docs", "netproxy", "policy", "supervisor", "ui", "worker"]

# Runs a command several times in one cell, as a session does, and prints the median in ms.
TIMER = """
import statistics, subprocess, sys, time
times = []
for _ in range(9):
    start = time.perf_counter()
    subprocess.run(sys.argv[1:], check=True)
    times.append((time.perf_counter() - start) * 1000)
print(statistics.median(times))
"""
INSIDE = ["kigi", "sandbox", "run", "--"]


def compare(name, unit, inside, outside):
    return Figure(name, unit, inside, "outside", outside, at_most=outside * MARGIN)


def git_status(scratch):
    where = make_project(scratch)
    for number in range(DIRECTORIES):
        directory = where["cwd"] / str(number // 100) / str(number)
        directory.mkdir(parents=True)
        for name in range(FILES_EACH):
            (directory / f"{name}.c").touch()
    subprocess.run("git add -A && git -c user.name=A -c user.email=a@example.org -c gc.auto=0 "
                   "commit -qm All && sleep 1 && git status -s", shell=True, check=True, **where)
    timed = ["python3", "-c", TIMER, "git", "status", "-s"]
    rounds = [[float(subprocess.check_output(command, **where))
               for command in (INSIDE + timed, timed)] for _ in range(5)]
    inside, outside = (statistics.median(times) for times in zip(*rounds))
    return compare("git status on 100,000 files", "ms", inside, outside)


def build_kigi(scratch):
    where = make_project(scratch)
    for part in PARTS:
        shutil.copytree(SOURCE / part, where["cwd"] / part)
    for name in "Makefile", "README.md", "CHANGELOG.md":
        shutil.copy(SOURCE / name, where["cwd"])
    build = ["sh", "-c", 'rm -rf build && make -s -j"$(nproc)"']
    inside, outside = median_ms([INSIDE + build, build], 3, warm_up=0, **where)
    return compare("Building kigi", "s", inside / 1000, outside / 1000)


def measure(scratch):
    yield git_status(scratch / "status")
    yield build_kigi(scratch / "build")
