"""Run every few minutes on the notebook instance: exits with 0 if nobody has used it for the given minutes."""

import json
import ssl
import subprocess
import sys
import time
import urllib.request
from datetime import datetime
from pathlib import Path
from typing import Any


def seconds_idle(sessions: list[dict[str, Any]], uptime: float, now: float) -> float:
    """`sessions` are Jupyter's kernels and terminals."""
    if any(session.get("execution_state") == "busy" for session in sessions):
        return 0.0
    used = [datetime.fromisoformat(session["last_activity"].replace("Z", "+00:00")).timestamp() for session in sessions]
    return min([uptime, *(now - moment for moment in used)])


def jupyter(kind: str) -> list[dict[str, Any]]:
    own_certificate = ssl._create_unverified_context()
    try:
        with urllib.request.urlopen(f"https://localhost:8443/api/{kind}", timeout=20, context=own_certificate) as reply:
            return json.load(reply)
    except OSError as error:  # A Jupyter that is down is not in use, and must not keep the instance billing.
        print(f"Jupyter did not answer: {error}")
        return []


if __name__ == "__main__":
    job_is_running = subprocess.run(["pgrep", "-f", "qharbor.launch.child"], capture_output=True).returncode == 0
    uptime = float(Path("/proc/uptime").read_text().split()[0])
    idle = seconds_idle(jupyter("kernels") + jupyter("terminals"), uptime, time.time())
    sys.exit(job_is_running or idle < 60 * int(sys.argv[1]))
