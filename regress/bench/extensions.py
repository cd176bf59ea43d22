"""Starting with 5 MCP servers and 200 skills, against starting with none"""
import contextlib
import json
import math
import statistics
import time

from agent import Agent
from harness import REST_SECONDS, SOURCE, Figure
from interface import Terminal, echo_ms

STARTS = 301
REQUESTS = 101
SERVERS = 5
SKILLS = 200
HISTORY_BYTES = 5_000_000
# So that a busy machine cannot excuse a real delay.
MOST_NOISE_MS = 0.1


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


def at_rest(take, agent):
    time.sleep(REST_SECONDS)
    return take(agent)


def take_turns(agents, take, count):
    """Each one's times. The order alternates. The first round fills each home, and is dropped."""
    rounds = []
    for number in range(count + 1):
        step = -1 if number % 2 else 1
        rounds.append([at_rest(take, agent) for agent in agents[::step]][::step])
    return list(zip(*rounds[1:]))


def noise_ms(differences):
    """How far their median may lie above the true one, by the sign test at 97.5%."""
    lowest = math.floor(len(differences) / 2 - 1.96 * math.sqrt(len(differences)) / 2)
    return statistics.median(differences) - sorted(differences)[lowest - 1]


def measure(scratch):
    plain, full = Agent(scratch / "plain", "kigi", ".kigi"), extended(scratch / "full")
    with plain.model("say Done."), full.model("say Done."):
        none, many = take_turns([plain, full], echo_ms, STARTS)
        delays = [one - other for one, other in zip(many, none)]
        yield Figure("start to typed text echoed", "ms", statistics.median(many),
                     "none", statistics.median(none))
        yield Figure("the delay, pair by pair", "ms", statistics.median(delays),
                     at_most=min(noise_ms(delays), MOST_NOISE_MS))
        none, many = map(statistics.median, take_turns([plain, full], ready_ms, REQUESTS))
        yield Figure("start to a session that takes it", "ms", many, "none", none, at_most=none + 1)
    none, many, heavy = map(statistics.median, take_turns(
        [plain, full, with_history(scratch / "heavy")], lambda agent: agent.first_request()[0],
        REQUESTS))
    yield Figure("start to first request", "ms", many, "none", none)
    yield Figure("the same with only a 5 MB ~/.claude.json", "ms", heavy, "none", none)
