"""The processes that torchrun starts. The first one leads: it alone uses the device and writes the run folder."""

import os

# Schedulers and shells set RANK for purposes of their own. Only all four make a group that torch can join.
_VARIABLES = ("RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT")


def process_count() -> int:
    return int(os.environ["WORLD_SIZE"]) if all(os.environ.get(name) for name in _VARIABLES) else 1


def is_follower(*, distributed: bool) -> bool:
    """Whether another process writes this one's run. That is never so for a job that is not `distributed`."""
    return distributed and process_count() > 1 and int(os.environ["RANK"]) > 0
