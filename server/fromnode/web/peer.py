"""Whose connection this is. Loopback keeps other machines out, but not the other accounts of this one."""

import contextlib
import os
import socket
import struct
import sys

# From linux/netlink.h and linux/sock_diag.h.
_SOCK_DIAG, _BY_FAMILY, _REQUEST, _ANY = 4, 20, 1, 2**32 - 1
_UID_AT = 80


def is_another_account(client: tuple[str, int], server: tuple[str, int]) -> bool:
    """Only Linux says who owns the other end. root could read the store itself."""
    if sys.platform == "linux":
        family = socket.AF_INET6 if ":" in client[0] else socket.AF_INET
        with contextlib.suppress(OSError), socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _SOCK_DIAG) as kernel:
            ends = struct.pack(
                "!HH16s16s", client[1], server[1], *(socket.inet_pton(family, it[0]) for it in (client, server))
            )
            question = struct.pack("=BBxxI36sIII", family, socket.IPPROTO_TCP, _ANY, ends, 0, _ANY, _ANY)
            kernel.send(struct.pack("=IHH8x", 16 + len(question), _BY_FAMILY, _REQUEST) + question)
            answer = kernel.recv(4096)
            if struct.unpack_from("=H", answer, 4) == (_BY_FAMILY,):
                return struct.unpack_from("=I", answer, _UID_AT)[0] not in (0, os.geteuid())
    return False
