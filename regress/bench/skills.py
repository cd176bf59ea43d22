"""A launch with 200 skills and 5 MCP servers, against one with none"""
import contextlib
import statistics
import time

from agent import Agent
from harness import Figure
from interface import Terminal, echo_ms

SKILLS = 200
SERVERS = 5
STARTS = 25
# Two launches of the same set-up differ by about this much.
NOISE = 1.05
SKILL = """---
name: skill-{number}
description: >
  Does chore number {number}, with some care. Use when: the task is about that chore, or the user
  asks for it by name.
---
""" + "A step that has to be taken, and the way to tell that it went well.\n" * 60
# It never answers, as one that is still being fetched by npx would not.
SERVER = '[mcp_servers.server{number}]\ncommand = "sleep"\nargs = ["60"]\n'


def add_skills(agent):
    for number in range(SKILLS):
        directory = agent.config_path.parent / f"skills/skill-{number}"
        directory.mkdir(parents=True)
        (directory / "SKILL.md").write_text(SKILL.format(number=number))


def ready_ms(agent):
    with contextlib.closing(Terminal(agent)) as terminal:
        terminal.wait_for(b"% of ")
        return (time.perf_counter() - terminal.started) * 1000


def medians(function, *agents):
    """The agents take turns. The first round fills each home, and is not counted."""
    rounds = [[function(agent) for agent in agents] for _ in range(STARTS + 1)][1:]
    return [statistics.median(samples) for samples in zip(*rounds)]


def measure(scratch):
    servers = "".join(SERVER.format(number=number) for number in range(SERVERS))
    bare = Agent(scratch / "bare", "kigi", ".kigi")
    skilled = Agent(scratch / "skilled", "kigi", ".kigi")
    laden = Agent(scratch / "laden", "kigi", ".kigi", servers)
    add_skills(skilled)
    add_skills(laden)
    with bare.model("say Done."), laden.model("say Done."):
        ours, none = medians(echo_ms, laden, bare)
        yield Figure("start to typed text echoed", "ms", ours, "with none", none, none * NOISE)
        ours, none = medians(ready_ms, laden, bare)
        yield Figure("start to a session that is ready", "ms", ours, "with none", none)
    ours, none = medians(lambda agent: agent.first_request()[0], skilled, bare)
    yield Figure("start to first request, skills alone", "ms", ours, "with none", none)
    yield Figure("that request", "KB", skilled.first_request()[1], "with none",
                 bare.first_request()[1])
