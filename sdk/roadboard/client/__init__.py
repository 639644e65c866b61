"""The client of a site's API."""
