"""A cloud job's log, from CloudWatch."""

from qharbor.aws.clients import client
from qharbor.aws.errors import error_code, explained
from qharbor.errors import InputError
from qharbor.notices import notify


class CloudLog:
    """Each reading asks only for the lines that are new."""

    def __init__(self, group: str, job_name: str, region: str) -> None:
        self._group = group
        self._job_name = job_name
        self._region = region
        self._lines: list[str] = []
        self._next_tokens: dict[str, str] = {}
        self._is_denied = False

    def lines(self) -> list[str]:
        """All so far. A user who may not read logs can still watch and fetch the job."""
        try:
            if not self._is_denied:
                self._read_new_lines()
        except InputError as error:
            if not error_code(error).startswith("AccessDenied"):
                raise
            notify(f"The job's log is left out. {error}")
            self._is_denied = True
        return self._lines

    @explained()
    def _read_new_lines(self) -> None:
        logs = client("logs", self._region)
        try:
            found = logs.describe_log_streams(logGroupName=self._group, logStreamNamePrefix=f"{self._job_name}/")
        except logs.exceptions.ResourceNotFoundException:  # No job has logged in this region yet.
            return
        for stream in (each["logStreamName"] for each in found["logStreams"]):
            while True:
                position = {"nextToken": self._next_tokens[stream]} if stream in self._next_tokens else {}
                page = logs.get_log_events(
                    logGroupName=self._group, logStreamName=stream, startFromHead=True, **position
                )
                self._lines += [event["message"] for event in page["events"]]
                if page["nextForwardToken"] == self._next_tokens.get(stream):
                    break
                self._next_tokens[stream] = page["nextForwardToken"]
