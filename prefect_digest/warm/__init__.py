"""Under `up`, runs, parsers and tools are forks of a process that has already imported what they need."""
