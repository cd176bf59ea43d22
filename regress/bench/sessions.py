"""Long sessions, and many of them"""
import json
import resource
import shutil
import statistics
import subprocess

from agent import Agent
from harness import Figure, median_ms

MESSAGES = 10000
SESSIONS = 1000
RUNS = 9
# A low count of tokens keeps the next run from compacting.
ANSWER = "say Done.\n+ usage 3400 20"
# One turn is four messages: a prompt, a call, its result of about 1 KB, and an answer.
TURN = """
    call read_file {"target_file":"file"}
    + usage 3000 20
    say Done. The file has forty lines, and none of them says anything of interest.
    + usage 3400 20
"""


def lengthen(journal, turns):
    """Repeats the journal's one turn, with rising numbers."""
    header, *records = map(json.loads, journal.read_text().splitlines())
    lines = [header]
    for turn in range(1, turns + 1):
        for record in records:
            text = json.dumps(record["body"], separators=(",", ":"))
            if turn > 1 and (record["turn"] == 0 or '"type":"environment"' in text):
                continue
            for name in '"id":%d,', '"call":%d,', '"toolCallId":"%d"':
                text = text.replace(name % 1, name % turn)
            lines.append({**record, "seq": len(lines), "turn": turn,
                          "call": record["call"] and turn, "body": json.loads(text)})
    journal.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))


def processor_ms(action):
    """The median time that all of its processes run, which other load hardly changes."""
    def once():
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        action()
        return 1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return statistics.median(once() for _ in range(RUNS))


def resume_ms(agent):
    started, requests = agent.run(ANSWER)
    if requests[0].size < MESSAGES * 250:
        raise RuntimeError("the resumed request does not hold the whole conversation")
    return (requests[0].arrived - started) * 1000


def measure(scratch):
    agent = Agent(scratch, "kigi", ".kigi")
    (agent.where["cwd"] / "file").write_text("a line of twenty b.\n" * 40)
    agent.run(TURN)
    session, = agent.config_path.parent.glob("sessions/*/[0-9a-f]*/")
    for number in range(1, SESSIONS):
        shutil.copytree(session, session.with_name(f"{session.name[:-12]}{number:012d}"))

    every = ["kigi", "sessions", "list", "--limit", str(SESSIONS)]
    if subprocess.check_output(every, text=True, **agent.where).count(" Go.\n") != SESSIONS:
        raise RuntimeError("not every session was listed")
    listed, searched = median_ms([every, ["kigi", "sessions", "search", "forty"]], RUNS,
                                 stdout=subprocess.DEVNULL, **agent.where)
    yield Figure("list all of 1,000 sessions", "ms", listed, at_most=50)
    yield Figure("  its processor time", "ms", processor_ms(
        lambda: subprocess.check_output(every, **agent.where)))
    yield Figure("search 1,000 sessions, indexed", "ms", searched)

    lengthen(session / "journal.jsonl", MESSAGES // 4)
    agent.command += ["--resume", session.name]
    yield Figure("resume 10,000 messages, to first request", "ms",
                 statistics.median(resume_ms(agent) for _ in range(RUNS)), at_most=200)
    with agent.model(f"{ANSWER}\n+ repeat {RUNS}"):
        yield Figure("  processor time of the whole run", "ms", processor_ms(
            lambda: subprocess.check_output(
                agent.command, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT, **agent.where)))
