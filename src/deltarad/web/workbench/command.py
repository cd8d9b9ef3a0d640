"""`open`: take a port, make a token, and answer until interrupted."""

import os
import secrets
import sys
import threading
import webbrowser
from contextlib import suppress
from os import PathLike
from pathlib import Path

from deltarad.errors import InputError
from deltarad.web.serving import announce, answer, listening
from deltarad.web.workbench.app import create_app


def workbench(folder: str | PathLike[str], *, port: int = 0) -> None:
    """Work on a study in the browser, until interrupted.

    The address is printed, and opened in the browser if this computer has a display.

    Parameters:
        folder: A study, or an export of scans from which to draft one.
        port: The port on this computer. 0 takes any free one.

    Returns:
        Nothing, once it is interrupted.

    Examples:
        >>> deltarad.workbench("export", port=8000)
    """
    path = Path(folder).resolve()
    if not path.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder of a study, or of an export of scans.")
    token, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
    with listening(port) as listener, suppress(KeyboardInterrupt):
        app = create_app(path, token, ticket)
        address = announce(listener, f"?token={token}")
        if _has_display():
            threading.Thread(
                target=webbrowser.open, args=[address.replace(token, ticket)], daemon=True
            ).start()
        answer(app, listener)


def _has_display() -> bool:
    """Without one, `webbrowser` would start a text browser in the terminal."""
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
