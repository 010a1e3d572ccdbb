"""The maxcut job's entry script, wherever it runs."""

from qharbor.runtime.entry import enter


def main() -> None:
    enter("qharbor.workloads.maxcut:JOB")


if __name__ == "__main__":
    main()
