"""Finding the lines that matter among those that logs have gained."""
