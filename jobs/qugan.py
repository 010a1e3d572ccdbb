"""The qugan job's entry script, wherever it runs."""

from qharbor.entry import enter


def main() -> None:
    enter("qugan")


if __name__ == "__main__":
    main()
