"""The bench job's entry script, wherever it runs."""

from qharbor.entry import enter


def main() -> None:
    enter("bench")


if __name__ == "__main__":
    main()
