"""Where a job runs: on this machine, on Braket or on SageMaker."""
