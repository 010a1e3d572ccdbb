"""Benchmark suites, their history and regression verdicts."""
