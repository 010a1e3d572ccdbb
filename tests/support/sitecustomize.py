"""The socket guard. It is on PYTHONPATH during tests, so it covers the jobs' processes too."""

import ipaddress
import sys


class NetworkBlocked(RuntimeError):
    """Not an OSError, so that no library takes it for a passing fault and retries."""


def check_host(host):
    if isinstance(host, bytes):
        host = host.decode()
    if host in (None, "", "localhost"):
        return
    try:
        allowed = ipaddress.ip_address(host).is_loopback
    except ValueError:
        allowed = False
    if not allowed:
        raise NetworkBlocked(f"Tests reach loopback only, not {host}")


def audit(event, args):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg") and isinstance(args[1], tuple):
        check_host(args[1][0])
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        check_host(args[0])


sys.addaudithook(audit)
