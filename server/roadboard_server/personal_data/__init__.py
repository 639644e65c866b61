"""A person's own data: correcting the address, downloading it all, and erasing it."""
