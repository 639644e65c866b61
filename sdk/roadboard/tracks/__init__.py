"""The interface that a track implements, the registry of tracks, and the built-in ones."""
