"""A benchmark record's format. Standard library only, since the stack's handlers ship this file."""

from collections.abc import Mapping
from typing import Any

FORMAT = 1

Record = Mapping[str, Any]

# Release 0.1.0 wrote no tolerances into its records. These were its own.
_FIRST_TOLERANCES = {
    "maxcut": {"cut": {"higher_is_better": True, "relative": 0.01, "absolute": 0.0}},
    "qugan": {
        "w1": {"higher_is_better": False, "relative": 0.25, "absolute": 0.0005},
        "c2st": {"higher_is_better": False, "relative": 0.0, "absolute": 0.03},
        "valid": {"higher_is_better": True, "relative": 0.0, "absolute": 0.03},
    },
    "swav": {
        "cluster_accuracy": {"higher_is_better": True, "relative": 0.0, "absolute": 0.03},
        "auc": {"higher_is_better": True, "relative": 0.0, "absolute": 0.02},
    },
}


def tolerances_of(record: Record, job: str) -> Mapping[str, Mapping[str, Any]]:
    """What a job declared for each of its figures when the record was made. So a verdict needs no job installed."""
    return record.get("tolerances", _FIRST_TOLERANCES).get(job, {})
