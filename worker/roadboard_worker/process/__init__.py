"""A job's child process, from both sides, and its scratch folder."""
