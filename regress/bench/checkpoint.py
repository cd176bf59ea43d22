"""Checkpoints of 100,000 files"""
import os
import statistics

from agent import Agent
from harness import Figure

DIRECTORIES = 5000
FILES_EACH = 20
FILE_BYTES = 4000
RUNS = 5
CALLS = 20
# The model answers at once, so all of a checkpoint's time shows in the first call.
SCRIPT = f"run date +%N >edited\nrun echo {{n}} >edited\n+ repeat {CALLS}\nsay Done."


def fill(project):
    (project / ".gitignore").write_text("*.o\n*.pyc\n/build/\nnode_modules/\n.cache\n*~\n")
    for number in range(DIRECTORIES):
        directory = project / f"part{number % 50}" / f"module{number}"
        directory.mkdir(parents=True)
        for file in range(FILES_EACH):
            (directory / f"file{file}.c").write_bytes(os.urandom(FILE_BYTES))


def turn_ms(agent):
    """The time to the first request, that of the first call, and that of a later one."""
    started, requests = agent.run(SCRIPT)
    calls = [after.arrived - before.answered for before, after in zip(requests, requests[1:])]
    return [1000 * seconds for seconds in
            (requests[0].arrived - started, calls[0], statistics.median(calls[1:]))]


def measure(scratch):
    agent = Agent(scratch, "kigi", ".kigi")
    fill(agent.where["cwd"])
    yield Figure("first write ever, copying 400 MB", "ms", turn_ms(agent)[1])
    if not list(agent.config_path.parent.glob("sessions/*/.checkpoints.1/*.root")):
        raise RuntimeError("no checkpoint was taken")
    samples = {"": [], "[checkpoints]\nenabled = false\n": []}
    for _ in range(RUNS):
        for agent.config, times in samples.items():
            times.append(turn_ms(agent))
    on, off = (map(statistics.median, zip(*times)) for times in samples.values())
    names = "start to first request", "first write of a later turn", "each further write"
    for name, value, without in zip(names, on, off):
        yield Figure(name, "ms", value, "without", without)
