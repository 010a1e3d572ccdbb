"""AWS's clients, its errors, and S3."""
