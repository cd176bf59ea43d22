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

STARTS = 9
CALLS = 50
SAMPLE_SECONDS = 0.005
FIRST_REQUEST_KB = 16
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
CODEX_CONFIG = """
model = "scripted"
model_provider = "scripted"
approval_policy = "never"
check_for_update_on_startup = false
[model_providers.scripted]
name = "scripted"
base_url = "{url}"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
[analytics]
enabled = false
"""

Request = collections.namedtuple("Request", "arrived answered size")


class Agent:
    model_config = MODEL_CONFIG
    shell_tool = "run_terminal_command"

    def __init__(self, scratch, program, home, config="", **variables):
        self.scratch = scratch
        self.where = make_project(scratch)
        self.where["env"].update(variables)
        self.command = [program, "-p", "Go.", "--always-approve", "--sandbox", "workspace"]
        self.config, self.config_path = config, self.where["cwd"].parent / home / "config.toml"
        self.config_path.parent.mkdir()

    def use(self, url):
        self.config_path.write_text(self.model_config.format(url=url) + self.config)

    def shell_call(self, command):
        return f"call {self.shell_tool} " + json.dumps({"command": command, "description": "Run"})

    @contextlib.contextmanager
    def model(self, script):
        records = pathlib.Path(tempfile.mkdtemp(dir=self.scratch))
        url = subprocess.check_output(
            [SOURCE / "regress/server/model.py", records, "--lenient"], input=script, text=True)
        self.use(url.strip())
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
            return started, sorted(conversation(records, self.shell_tool))

    def first_request(self):
        started, requests = self.run("say Done.")
        return (requests[0].arrived - started) * 1000, requests[0].size / 1000

    def run_calls(self, **how):
        _, requests = self.run(f"""
            {self.shell_call("true {n}")}
            + repeat {CALLS}
            {self.shell_call("echo >ran")}
            say Done.""", **how)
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


class Grok(Agent):
    def __init__(self, scratch):
        super().__init__(scratch, CACHE / "grok/grok", ".grok", GROK_CONFIG, XAI_API_KEY="dummy")


class Codex(Agent):
    model_config = CODEX_CONFIG
    shell_tool = "exec_command"

    def __init__(self, scratch):
        program = CACHE / "codex/codex"
        super().__init__(scratch, program, ".codex", SCRIPTED_KEY="dummy")
        self.command = [program, "exec", "Go.", "--sandbox", "workspace-write"]
        self.config = f'[projects."{self.where["cwd"]}"]\ntrust_level = "trusted"\n'

    def shell_call(self, command):
        return f"call {self.shell_tool} " + json.dumps({"cmd": command})


def conversation(records, shell_tool):
    """Leaves out side requests, such as one for a title: they offer no shell."""
    for line in (records / "log").read_text().splitlines():
        number, _, arrived, answered = line.split()[:4]
        body = (records / f"{number}.json").read_bytes() if int(number) else b"{}"
        if any(tool.get("function", tool).get("name") == shell_tool
               for tool in json.loads(body).get("tools", [])):
            yield Request(float(arrived), float(answered), len(body))


def compare(name, unit, values, share=None):
    ours, theirs = values
    return Figure(name, unit, ours, "grok", theirs, at_most=share and theirs * share)


def compare_both(name, unit, values, grok_share=None, codex_share=None):
    ours, grok, codex = values
    yield compare(name, unit, (ours, grok), grok_share)
    yield Figure("", unit, ours, "codex", codex, at_most=codex_share and codex * codex_share)


def bash_ms(where):
    """Started by a shell's loop, since Python would add its own cost to each start."""
    loop = f"for n in {{1..{4 * CALLS}}}; do bash -c true; echo $EPOCHREALTIME; done"
    ends = list(map(float, subprocess.check_output(
        ["bash", "-c", loop], stdin=subprocess.DEVNULL, **where).split()))
    return 1000 * statistics.median(after - before for before, after in zip(ends, ends[1:]))


def measure(scratch):
    kigi = Agent(scratch / "kigi", "kigi", ".kigi")
    agents = [kigi, Grok(scratch / "grok"), Codex(scratch / "codex")]
    # The first round fills each home and the page cache, and is not counted.
    rounds = [[agent.first_request() for agent in agents] for _ in range(STARTS + 1)][1:]
    times, sizes = zip(*(map(statistics.median, zip(*starts)) for starts in zip(*rounds)))
    yield from compare_both("start to first request", "ms", times, 1 / 20)
    bash, calls = bash_ms(kigi.where), [agent.call_ms() for agent in agents]
    yield from compare_both("overhead per shell call", "ms", calls, 1 / 4, 1 / 4)
    yield Figure("", "ms", calls[0], "bash -c", bash, at_most=bash * 2.5)
    peaks = [agent.peak_mib() for agent in agents]
    yield from compare_both("peak PSS, all processes", "MiB", peaks, 1 / 8, 1 / 8)
    yield Figure("size of the first request", "KB", sizes[0], "grok", sizes[1],
                 at_most=FIRST_REQUEST_KB)
    yield Figure("", "KB", sizes[0], "codex", sizes[2])
