"""Import SCOOP in a pool's own processes."""

import importlib
import socket


def import_scoop() -> None:
    """Skip the DNS look-ups that SCOOP makes on import: they can take seconds, or warn."""
    look_ups = {"getfqdn": lambda: "localhost", "gethostbyname_ex": lambda name: (name, [], [])}
    originals = {name: getattr(socket, name) for name in look_ups}
    vars(socket).update(look_ups)
    try:
        importlib.import_module("scoop.utils")
    finally:
        vars(socket).update(originals)
