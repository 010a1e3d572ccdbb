"""The bucket for jobs, results and history."""

from aws_cdk import Aws, Duration, RemovalPolicy, Stack
from aws_cdk import aws_s3 as s3
from constructs import Construct

from units.grants import Holder, accept, allow


class Storage(Construct):
    def __init__(self, scope: Construct, name: str) -> None:
        super().__init__(scope, name)
        # Braket's own role may write only to buckets with this prefix.
        self.name = f"amazon-braket-qharbor-{Stack.of(self).region}-{Aws.ACCOUNT_ID}"
        self.bucket = s3.Bucket(
            self,
            "Bucket",
            bucket_name=self.name,
            block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
            encryption=s3.BucketEncryption.S3_MANAGED,
            enforce_ssl=True,
            versioned=True,
            removal_policy=RemovalPolicy.RETAIN,
            lifecycle_rules=[
                s3.LifecycleRule(abort_incomplete_multipart_upload_after=Duration.days(7)),
                s3.LifecycleRule(prefix="checkpoints/", noncurrent_version_expiration=Duration.days(7)),
            ],
        )
        if self.bucket.policy:  # So that the bucket stays TLS-only once the stack is gone.
            self.bucket.policy.apply_removal_policy(RemovalPolicy.RETAIN)
        accept(
            self.bucket, "S1", "Access logs would need a second bucket, which costs more than this one's few readers."
        )

    def allow(self, holder: Holder, verbs: str, *folders: str) -> None:
        """Let `holder` list the bucket, and do `verbs` to the objects in `folders`."""
        bucket = f"arn:aws:s3:::{self.name}"
        allow(holder, "s3: ListBucket GetBucketLocation", [bucket])
        objects = [f"{bucket}/{folder}*" for folder in folders]
        allow(holder, f"s3: {verbs}", objects, "Objects are named after jobs that do not exist yet.")
