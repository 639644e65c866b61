"""Writes docs/commands.md and docs/api.md from the code. Their hand-written parts are the two templates."""
