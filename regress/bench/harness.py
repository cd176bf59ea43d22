"""What the benchmark topics share."""
import contextlib
import dataclasses
import os
import pathlib
import re
import statistics
import subprocess
import time

SOURCE = pathlib.Path(os.environ["KIGI_SOURCE"])
BUILD = pathlib.Path(os.environ["KIGI_BUILD"])
CACHE = pathlib.Path(os.environ["KIGI_CACHE"])

# Reading a non-dumpable process's memory map takes CAP_SYS_PTRACE in its user namespace, which
# whoever made that namespace has from outside. So start what pss_mib() will measure with this.
OBSERVED = ["unshare", "--user", "--map-current-user"]
# Long enough for the kernel to take down the namespaces of the last start.
REST_SECONDS = 0.05


@dataclasses.dataclass
class Figure:
    """One measurement. A target is in the same unit, even when it derives from the peer's value."""
    name: str
    unit: str
    value: float
    peer: str = ""
    peer_value: float = None
    at_most: float = None
    at_least: float = None

    @property
    def met(self):
        return ((self.at_most is None or self.value <= self.at_most) and
                (self.at_least is None or self.value >= self.at_least))


def make_project(scratch):
    """Returns Popen's cwd and env for a small git repository in a fresh home under scratch."""
    project = scratch / "home" / "project"
    project.mkdir(parents=True)
    (project / "README.md").write_text("A project to measure in.\n")
    subprocess.run(["git", "init", "-q", "-b", "main", project], check=True)
    return {"cwd": project, "env": {**os.environ, "HOME": str(project.parent)}}


def median_ms(commands, runs, warm_up=1, rest=0, **popen):
    """Each command's median time. They take turns, so that all meet the same load."""
    samples = [[] for _ in commands]
    for _ in range(warm_up + runs):
        for command, times in zip(commands, samples):
            time.sleep(rest)
            start = time.perf_counter()
            subprocess.run(command, check=True, stdin=subprocess.DEVNULL, **popen)
            times.append((time.perf_counter() - start) * 1000)
    return [statistics.median(times[warm_up:]) for times in samples]


def family(pid):
    """The process and all its descendants."""
    found = [pid]
    for parent in found:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for task in os.listdir(f"/proc/{parent}/task"):
                with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                    found += map(int, read_proc(parent, f"task/{task}/children").split())
    return found


def read_proc(pid, name):
    return pathlib.Path(f"/proc/{pid}/{name}").read_text()


def pss_mib(pids):
    """The sum over those that still run. One that may not be read is an error, never a zero."""
    total = 0
    for pid in pids:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            rollup = read_proc(pid, "smaps_rollup")
            total += sum(map(int, re.findall(r"^Pss: +(\d+)", rollup, re.M)))
    return total / 1024
