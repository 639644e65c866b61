"""`roadboard warm-up`."""


def warm_up() -> None:
    """Compile the built-in tracks for this machine, so that no first run has to.

    Run it when you build an image. A worker does the same by itself when it starts.
    """
    from roadboard.warm_up import warm_up

    warm_up()
