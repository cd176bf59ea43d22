"""A headless run against a scripted model, with the sandbox on"""
import collections
import contextlib
import json
import os
import pathlib
import signal
import statistics
import subprocess
import tempfile
import time

from harness import CACHE, OBSERVED, SOURCE, Figure, family, make_project, pss_mib

STARTS = 15
CALLS = 50
SAMPLE_SECONDS = 0.005
SHELL_TOOL = "run_terminal_command"
SHELL_CALLS = f"""
    call {SHELL_TOOL} {{"command":"true {{n}}","description":"Nothing"}}
    + repeat {CALLS}
    call {SHELL_TOOL} {{"command":"echo >ran","description":"Prove that commands run"}}
    say Done.
"""
MODEL_CONFIG = """
[models]
default = "scripted"
[model.scripted]
model = "scripted"
base_url = "{url}"
api_key = "dummy"
api_backend = "chat_completions"
context_window = 200000
"""
GROK_CONFIG = """
[cli]
auto_update = false
[features]
telemetry = false
remote_fetch = false
"""

Request = collections.namedtuple("Request", "arrived answered size")


class Agent:
    def __init__(self, scratch, program, home, config="", **variables):
        self.scratch = scratch
        self.where = make_project(scratch)
        self.where["env"].update(variables)
        self.command = [program, "-p", "Go.", "--always-approve", "--sandbox", "workspace"]
        self.config, self.config_path = config, self.where["cwd"].parent / home / "config.toml"
        self.config_path.parent.mkdir()

    @contextlib.contextmanager
    def model(self, script):
        records = pathlib.Path(tempfile.mkdtemp(dir=self.scratch))
        url = subprocess.check_output(
            [SOURCE / "regress/server/model.py", records, "--lenient"], input=script, text=True)
        self.config_path.write_text(MODEL_CONFIG.format(url=url.strip()) + self.config)
        try:
            yield records
        finally:
            os.kill(int((records / "pid").read_text()), signal.SIGTERM)

    def run(self, script, prefix=(), watch=None):
        """Returns when it was started, and the requests of its conversation."""
        with self.model(script) as records, open(records / "output", "w+") as output:
            started = time.time()
            process = subprocess.Popen([*prefix, *self.command], stdin=subprocess.DEVNULL,
                                       stdout=output, stderr=output, **self.where)
            while watch and process.poll() is None:
                watch(process.pid)
                time.sleep(SAMPLE_SECONDS)
            process.wait()
            output.seek(0)
            said = output.read()
            if process.returncode != 0 or "Done." not in said:
                raise RuntimeError(f"{self.command[0]} did not finish its task:\n{said}")
            return started, sorted(conversation(records))

    def first_request(self):
        started, requests = self.run("say Done.")
        return (requests[0].arrived - started) * 1000, requests[0].size / 1000

    def run_calls(self, **how):
        _, requests = self.run(SHELL_CALLS, **how)
        (self.where["cwd"] / "ran").unlink()
        return requests[:CALLS + 1]

    def call_ms(self):
        requests = self.run_calls()
        return 1000 * statistics.median(
            after.arrived - before.answered for before, after in zip(requests, requests[1:]))

    def peak_mib(self):
        samples = []
        self.run_calls(prefix=OBSERVED, watch=lambda pid: samples.append(pss_mib(family(pid))))
        return max(samples)


def conversation(records):
    """Leaves out side requests, such as one for a title: they offer no shell."""
    for line in (records / "log").read_text().splitlines():
        number, _, arrived, answered = line.split()[:4]
        body = (records / f"{number}.json").read_bytes() if int(number) else b"{}"
        if SHELL_TOOL in [tool["function"]["name"] for tool in json.loads(body).get("tools", [])]:
            yield Request(float(arrived), float(answered), len(body))


def compare(name, unit, values, share=None):
    ours, theirs = values
    return Figure(name, unit, ours, "grok", theirs, at_most=share and theirs * share)


def measure(scratch):
    agents = [Agent(scratch / "kigi", "kigi", ".kigi"),
              Agent(scratch / "grok", CACHE / "grok/grok", ".grok", GROK_CONFIG,
                    XAI_API_KEY="dummy")]
    # The first round fills each home and the page cache, and is not counted.
    rounds = [[agent.first_request() for agent in agents] for _ in range(STARTS + 1)][1:]
    times, sizes = zip(*(map(statistics.median, zip(*starts)) for starts in zip(*rounds)))
    yield compare("start to first request", "ms", times, 1 / 10)
    yield compare("overhead per shell call", "ms", [agent.call_ms() for agent in agents], 1 / 3)
    yield compare("peak PSS, all processes", "MiB", [agent.peak_mib() for agent in agents], 1 / 5)
    yield compare("size of the first request", "KB", sizes)
