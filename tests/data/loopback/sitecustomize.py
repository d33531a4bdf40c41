"""Keeps a process on 127.0.0.1: any other address is noted, and refused before it is used."""

import os
import sys


def loopback_only(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto"):
        address = arguments[1]
        if isinstance(address, tuple) and address[0] != "127.0.0.1":
            with open(os.environ["REFUSED_ADDRESSES"], "a") as file:
                print(event, address, file=file)
            raise PermissionError(f"{address} is not on the loopback interface")


sys.addaudithook(loopback_only)
