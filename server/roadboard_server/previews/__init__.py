"""What an action would change, found by doing it and comparing. docs/previews.md describes it."""
