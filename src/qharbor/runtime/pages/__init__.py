"""Reports: the page that a job fills, comparisons of runs, and their HTML."""
