"""AWS's errors, in words that name the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager

from boto3.exceptions import S3UploadFailedError
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, ProfileNotFound

from qharbor.errors import InputError, JobError, QharborError, QuotaError, causes

_BAD_CREDENTIALS = ("ExpiredToken", "ExpiredTokenException", "InvalidClientTokenId", "UnrecognizedClientException")
# Words in AWS's message for a denial, and what to do about it.
_DENIAL_REMEDIES = {
    ("agreement", "terms"): "Accept the third-party devices' terms in the Braket console, under Permissions.",
    ("service-linked", "service linked"): "Enable Braket for the account in the Braket console.",
    ("passrole",): "You may not pass the job's role: attach the stack's launcher policy, or give another `role`.",
    ("explicit deny",): "A policy denies it. The stack allows only the QPUs that have a spending limit.",
    ("assume",): "The job's role does not trust Braket: give another `role`.",
}
_USUAL_DENIAL_REMEDY = "Attach the launcher policy of the stack; `qharbor doctor` checks more."


def error_code(error: BaseException) -> str:
    """AWS's code for an error, also once it has been explained."""
    refusals = (cause for cause in causes(error) if isinstance(cause, ClientError))
    return next((refusal.response["Error"].get("Code", "") for refusal in refusals), "")


@contextmanager
def explained() -> Iterator[None]:
    """Raise AWS's errors as qharbor's."""
    try:
        yield
    except (NoCredentialsError, ProfileNotFound) as error:
        raise InputError(f"{error}. Run `aws configure` or `aws sso login`, or set AWS_PROFILE.") from error
    except ClientError as error:
        raise _explain(error) from error
    except (BotoCoreError, S3UploadFailedError) as error:
        raise JobError(f"A call to AWS did not go through: {error}") from error


def _explain(error: ClientError) -> QharborError:
    code = error_code(error)
    message = error.response["Error"].get("Message", "")
    refusal = f"AWS refused {error.operation_name} ({code}): {message.rstrip('.')}."

    def mentions(*words: str) -> bool:
        return any(word in message.lower() for word in words)

    if code in ("ServiceQuotaExceededException", "ResourceLimitExceeded"):
        quota = QuotaError(f"{refusal} Wait for other jobs, choose another `instance`, or ask in Service Quotas.")
        quota.temporary = mentions("concurrent") or not mentions("instance", "ml.")
        return quota
    if code in _BAD_CREDENTIALS:
        return InputError(f"{refusal} The credentials are expired or wrong: sign in again.")
    if code in ("DeviceOfflineException", "DeviceRetiredException"):
        return InputError(f"{refusal} `qharbor devices` shows which are online.")
    if mentions("spending limit"):
        return JobError(f"{refusal} Raise the QPU's spending limit in the stack's settings.")
    if code.startswith("AccessDenied") or code == "403":
        remedies = (remedy for words, remedy in _DENIAL_REMEDIES.items() if mentions(*words))
        return InputError(f"{refusal} {next(remedies, _USUAL_DENIAL_REMEDY)}")
    if code in ("ValidationException", "NoSuchBucket", "ResourceNotFoundException"):
        return InputError(refusal)
    return JobError(refusal)
