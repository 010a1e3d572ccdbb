"""What a job sees, and the run folder's format. Imports no torch, PennyLane, matplotlib or Braket SDK."""
