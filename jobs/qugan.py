"""The qugan job's entry script, wherever it runs."""

import sys
from pathlib import Path


def main() -> None:
    from qharbor.runtime.entry import enter

    enter("qharbor.workloads.qugan:JOB")


if __name__ == "__main__":
    # Python puts a script's folder first on its path, where the script would hide a package of the same name.
    sys.path = [folder for folder in sys.path if Path(folder) != Path(__file__).resolve().parent]
    main()
