"""qharbor's own jobs. Each package declares one `JOB`, and owns its settings, its run and its report."""
