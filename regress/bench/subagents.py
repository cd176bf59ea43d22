"""Subagents that are at work together"""
import json
import subprocess
import time

from agent import Agent
from harness import OBSERVED, Figure, family, pss_mib

FEW, MANY = 1, 5
PATIENCE_SECONDS = 60


def pss_with(agent, count):
    """All of kigi's memory while each subagent is in the middle of a command."""
    project = agent.where["cwd"]
    task = json.dumps({"prompt": "Wait.", "description": "wait"})
    script = "call spawn_subagent " + "\n+ call spawn_subagent ".join([task] * count) + f"""
        run touch started.{count}.{{n}}; exec sleep 600
        + repeat {count}
    """
    with agent.model(script):
        process = subprocess.Popen([*OBSERVED, *agent.command], stdin=subprocess.DEVNULL,
                                   stderr=subprocess.DEVNULL, **agent.where)
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while len(list(project.glob(f"started.{count}.*"))) < count:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError("the subagents did not all start")
                time.sleep(0.01)
            time.sleep(0.2)
            return pss_mib(family(process.pid))
        finally:
            process.terminate()
            process.wait()


def start_ms(agent):
    _, requests = agent.run("""
        call spawn_subagent {"prompt":"Answer.","description":"answer"}
        say Answered.
        say Done.
    """)
    return (requests[1].arrived - requests[0].answered) * 1000


def measure(scratch):
    agent = Agent(scratch, "kigi", ".kigi")
    yield Figure("call to a subagent's first request", "ms",
                 sorted(start_ms(agent) for _ in range(5))[2])
    each = (pss_with(agent, MANY) - pss_with(agent, FEW)) / (MANY - FEW)
    yield Figure("PSS of each further subagent, in a command", "MiB", each, at_most=4)
