"""What the built-in tracks draw their pictures with."""
