"""The tools that a turn can call, and how a call is run."""
