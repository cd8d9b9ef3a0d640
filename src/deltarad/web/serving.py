"""Taking a port on loopback, and answering on it until interrupted."""

import logging
import socket

import uvicorn
from fastapi import FastAPI

from deltarad.errors import InputError
from deltarad.web.origin import LOOPBACK

log = logging.getLogger("deltarad")


def listening(port: int) -> socket.socket:
    """Take the port, so that one in use is refused before any slow start. Port 0 takes any free one."""
    try:
        return socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError):
        raise InputError(
            f"Port {port} is in use or not allowed. Give another with --port, or 0 for any free one."
        ) from None


def announce(listener: socket.socket, query: str = "") -> str:
    """Print the address of the page, and return it."""
    log.info("Ready. Open this address in a browser on this computer, and press Ctrl+C here to stop.")
    address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/{query}"
    print(address, flush=True)
    return address


def answer(app: FastAPI, listener: socket.socket) -> None:
    """Answer requests until interrupted."""
    uvicorn.Server(uvicorn.Config(app, log_level="warning", proxy_headers=False, ws="none")).run([listener])
