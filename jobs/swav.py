"""The swav job's entry script, wherever it runs."""

from qharbor.runtime.entry import enter


def main() -> None:
    enter("qharbor.workloads.swav:JOB")


if __name__ == "__main__":
    main()
