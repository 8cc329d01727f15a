"""Under `up`, runs and parsers are forks of a process that has already imported what they need."""
