"""Searching a large memory"""
import json
import os
import random
import resource
import signal
import statistics
import subprocess

from agent import Agent
from harness import SOURCE, Figure

FILES = 1000
CHUNKS_PER_FILE = 10
CHUNKS = FILES * CHUNKS_PER_FILE
DIMENSIONS = 1024
RUNS = 15
WORDS = [f"w{number}" for number in range(20000)]
# As in real text, the commonest words are in nearly every chunk. The query has one of those.
WEIGHTS = [1 / rank for rank in range(1, len(WORDS) + 1)]
QUERY = json.dumps({"query": "w9 w150 w2000 needle"})
EMBEDDER = """
[memory.embedding]
model = "embedder"
[model.embedder]
base_url = "{url}"
api_key = "dummy"
"""


def fill(project):
    chance = random.Random(1)
    (project / "sessions").mkdir()
    for number in range(FILES):
        words = chance.choices(WORDS, WEIGHTS, k=200 * CHUNKS_PER_FILE)
        (project / f"sessions/log-{number}.md").write_text("".join(
            f"## Part {part}\n{' '.join(words[part::CHUNKS_PER_FILE])}\n"
            for part in range(CHUNKS_PER_FILE)))


def search_ms(agent, runs):
    """From the model's call to the request with its result, so with the start of every process."""
    _, requests = agent.run(f"call memory_search {QUERY}\n+ repeat {runs}\nsay Done.")
    if requests[1].size - requests[0].size < 1000:
        raise RuntimeError("the search found nothing")
    return statistics.median(
        (later.arrived - earlier.answered) * 1000 for earlier, later in zip(requests, requests[1:]))


def processor_ms(action):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    result = action()
    return result, 1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def figures(name, agent):
    """Other load hardly changes the second, which sums all of kigi's processes."""
    elapsed, busy = processor_ms(lambda: search_ms(agent, RUNS))
    _, overhead = processor_ms(lambda: agent.run("say Done."))
    yield Figure(name, "ms", elapsed, at_most=50)
    yield Figure("  its processor time", "ms", (busy - overhead) / RUNS)


def measure(scratch):
    agent = Agent(scratch, "kigi", ".kigi",
                  "[memory.initial_injection]\nenabled = false\n[memory.dream]\nenabled = false\n"
                  "[memory.search]\nmin_score = 0\n", KIGI_MEMORY="1")
    agent.run('call memory_write {"path":"workspace","text":"needle"}\nsay Done.')
    project, = agent.config_path.parent.glob("memory/*/")
    fill(project)
    yield Figure("index 10,000 chunks of memory", "ms", search_ms(agent, 1))
    yield from figures("search them by words", agent)

    records = scratch / "embedder"
    url = subprocess.check_output(
        [SOURCE / "regress/server/embed.py", records, "dummy", str(DIMENSIONS)], text=True)
    try:
        agent.config += EMBEDDER.format(url=url.strip())
        search_ms(agent, 1)
        while len(set((records / "inputs").read_text().splitlines())) < CHUNKS + 2:
            search_ms(agent, 1)
        yield from figures("by words and 1,024-wide vectors", agent)
    finally:
        os.kill(int((records / "pid").read_text()), signal.SIGTERM)
