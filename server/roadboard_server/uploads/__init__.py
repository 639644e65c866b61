"""How a file becomes a queued submission: in one request, or resumably."""
