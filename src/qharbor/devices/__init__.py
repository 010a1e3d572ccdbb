"""The one way to run a circuit: the fast engine, PennyLane or Braket."""
