"""Keeps slow and silent clients from holding the server. Uvicorn times only idle keep-alive connections."""
