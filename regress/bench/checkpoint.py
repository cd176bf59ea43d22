"""A repository of 100,000 files, and its checkpoints"""
import os
import statistics

from agent import Agent
from harness import Figure

DIRECTORIES = 5000
FILES_EACH = 20
FILE_BYTES = 4000
RUNS = 7
CALLS = 20
MARGIN = 1.2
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
    large, small = (Agent(scratch / name, "kigi", ".kigi") for name in ("large", "small"))
    fill(large.where["cwd"])
    turn_ms(small)
    yield Figure("first write ever, copying 400 MB", "ms", turn_ms(large)[1])
    if not list(large.config_path.parent.glob("sessions/*/.checkpoints.1/*.root")):
        raise RuntimeError("no checkpoint was taken")
    # Or the disk's work would fall into the other figures.
    os.sync()
    rounds = [(turn_ms(large), turn_ms(small)) for _ in range(RUNS)]
    (start, first, later), usual = (map(statistics.median, zip(*runs)) for runs in zip(*rounds))
    usual_start, usual_first, usual_later = usual
    yield Figure("start to first request", "ms", start, "small", usual_start,
                 at_most=usual_start * MARGIN)
    yield Figure("overhead per shell call", "ms", later, "small", usual_later,
                 at_most=usual_later * MARGIN)
    yield Figure("a turn's first write, with its checkpoint", "ms", first, "small", usual_first)
    large.config = "[checkpoints]\nenabled = false\n"
    yield Figure("the same without checkpoints", "ms",
                 statistics.median(turn_ms(large)[1] for _ in range(3)))
