"""What a job is, what it is handed, and the run folder that it leaves. Knows no job by name."""
