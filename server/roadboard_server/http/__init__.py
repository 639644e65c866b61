"""What the API and the pages share: dependencies, errors, streaming and middleware."""
