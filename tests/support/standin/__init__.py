"""A strict stand-in for Braket and SageMaker on loopback, with moto behind it for the other services."""
