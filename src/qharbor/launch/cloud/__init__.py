"""Jobs on Braket and on SageMaker: from a staged run folder to the cloud, and back."""
