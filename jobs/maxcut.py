"""The maxcut job's entry script, wherever it runs."""

from qharbor.entry import enter


def main() -> None:
    enter("maxcut")


if __name__ == "__main__":
    main()
