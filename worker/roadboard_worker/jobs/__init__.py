"""Each kind of job: its part in the worker, and its part in the child process."""
