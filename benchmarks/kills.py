"""Kill runs with signal 9 at random moments, resume each, and compare its weights with those of an unbroken run.

    python benchmarks/kills.py qugan|swav [--kills 20] [flags of the run]

Every other kill takes the job's process too; the rest take the command alone, whose job must then end by itself.
"""

import argparse
import os
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from timing import QHARBOR, print_table, whole_process

from qharbor.swav.synthetic import write_synthetic

WEIGHTS = {"qugan": "weights.safetensors", "swav": "model.safetensors"}


def kill_and_resume(command, out, seconds, with_job):
    """How far the run had come. One that was killed before it made its folder is started again."""
    process = subprocess.Popen([*map(str, command), "--out", out], stdout=subprocess.PIPE, start_new_session=True)
    time.sleep(seconds)
    (os.killpg if with_job else os.kill)(process.pid, signal.SIGKILL)
    process.wait()
    if not out.exists():
        whole_process(*command, "--out", out)
        return "before its folder"
    stages = {"results.json": "finished", "checkpoints/latest.safetensors": "after a checkpoint", ".": "starting"}
    stage = next(name for file, name in stages.items() if (out / file).exists())
    whole_process(*QHARBOR, "resume", out)
    return stage


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=WEIGHTS)
    parser.add_argument("--kills", type=int, default=20)
    options, flags = parser.parse_known_args()
    rng, outcomes, weights = random.Random(0), Counter(), WEIGHTS[options.job]
    with tempfile.TemporaryDirectory() as scratch:
        if options.job == "swav" and "--data" not in flags:
            flags += ["--data", write_synthetic(Path(scratch, "images")), "--encoder", "small"]
        command = [*QHARBOR, "run", options.job, *flags]
        whole = min(whole_process(*command, "--out", Path(scratch, name)).seconds for name in ("first", "unbroken"))
        for kill in range(options.kills):
            out = Path(scratch, str(kill))
            stage = kill_and_resume(command, out, rng.uniform(0, whole), with_job=kill % 2)
            outcomes[stage, (out / weights).read_bytes() == Path(scratch, "unbroken", weights).read_bytes()] += 1
    rows = [{"killed": stage, "same weights": same, "runs": count} for (stage, same), count in outcomes.items()]
    print_table(f"{options.job}, {whole:.1f} s unbroken", rows)
    raise SystemExit(not all(same for _, same in outcomes))
