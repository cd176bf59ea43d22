"""Starting with 5 MCP servers and 200 skills, against starting with none"""
import contextlib
import json
import statistics
import time

from agent import Agent
from harness import SOURCE, Figure
from interface import Terminal, echo_ms

STARTS = 101
SERVERS = 5
SKILLS = 200
HISTORY_BYTES = 5_000_000
# On two cores, work that the prompt does not wait for still delays it a little.
MARGIN_MS = 1


def extended(scratch):
    config = "".join(f'[mcp_servers.server{n}]\ncommand = "{SOURCE}/regress/server/mcp.py"\n'
                     'args = ["many"]\n' for n in range(SERVERS))
    agent = Agent(scratch, "kigi", ".kigi", config)
    for number in range(SKILLS):
        skill = agent.config_path.parent / f"skills/skill-{number}/SKILL.md"
        skill.parent.mkdir(parents=True)
        skill.write_text(f"---\nname: skill-{number}\ndescription: Does task {number}.\n---\n" +
                         "A step.\n" * 200)
    return agent


def with_history(scratch):
    agent = Agent(scratch, "kigi", ".kigi")
    history = [{"display": "An earlier prompt. " * 5, "pastedContents": {}}] * 100
    projects = {f"/work/{n}": {"history": history, "mcpServers": {}}
                for n in range(HISTORY_BYTES // len(json.dumps(history, indent=2)))}
    (agent.where["cwd"].parent / ".claude.json").write_text(json.dumps({"projects": projects}))
    return agent


def ready_ms(agent):
    with contextlib.closing(Terminal(agent)) as terminal:
        terminal.wait_for(b"% of ")
        return (time.perf_counter() - terminal.started) * 1000


def medians(agents, take):
    """They take turns. The first round fills each home, and is not counted."""
    rounds = [[take(agent) for agent in agents] for _ in range(STARTS + 1)][1:]
    return map(statistics.median, zip(*rounds))


def measure(scratch):
    plain, full = Agent(scratch / "plain", "kigi", ".kigi"), extended(scratch / "full")
    with plain.model("say Done."), full.model("say Done."):
        for name, take in ("typed text echoed", echo_ms), ("a session that takes it", ready_ms):
            none, many = medians([plain, full], take)
            yield Figure(f"start to {name}", "ms", many, "none", none, at_most=none + MARGIN_MS)
    none, many, heavy = medians([plain, full, with_history(scratch / "heavy")],
                                lambda agent: agent.first_request()[0])
    yield Figure("start to first request", "ms", many, "none", none)
    yield Figure("the same with only a 5 MB ~/.claude.json", "ms", heavy, "none", none)
