"""The init's side of a job. The client's side is in lab_on.py."""

import contextlib
import marshal
import os
import select
import signal
import socket
from collections.abc import Sequence
from typing import NoReturn

from lab_on import complain
from namespaces.syscalls import fork, keep_capabilities_across_exec


def execute(descriptors: Sequence[int]) -> NoReturn:
    *streams, request_file = descriptors
    with open(request_file, "rb") as file:
        request = marshal.load(file)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    if not request["on_terminal"]:
        os.setsid()
    for name in ("SIGINT", "SIGQUIT", "SIGPIPE", "SIGXFSZ"):
        signal.signal(getattr(signal, name), signal.SIG_DFL)
    if request["privileged"] and os.getuid() != 0:
        keep_capabilities_across_exec()
    os.chdir(request["cwd"] if os.path.isdir(request["cwd"]) else "/")
    try:
        os.execvpe(request["argv"][0], request["argv"], request["env"])
    except OSError as error:
        complain(f"{request['argv'][0]}: {error.strerror}")
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)


def serve(listener: socket.socket) -> NoReturn:
    """The life of an init: start jobs, pass signals to them, and reap every child."""
    jobs: dict[int, socket.socket] = {}
    woken, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)

    def start() -> None:
        link = listener.accept()[0]
        descriptors = socket.recv_fds(link, 1, 4)[1]
        if descriptors:
            jobs[fork(lambda: execute(descriptors))] = link
        for descriptor in descriptors:
            os.close(descriptor)

    def relay(pid: int) -> None:
        message = jobs[pid].recv(1)
        if not message:
            jobs.pop(pid).close()
        target = -pid if os.getpgid(pid) == pid else pid
        os.kill(target, message[0] if message else signal.SIGKILL)

    def reap() -> None:
        with contextlib.suppress(ChildProcessError):
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                code = os.waitstatus_to_exitcode(child[1])
                if link := jobs.pop(child[0], None):
                    with link, contextlib.suppress(OSError):
                        link.send(bytes([code if code >= 0 else 128 - code]))

    while True:
        reap()
        links = (link.fileno() for link in jobs.values())
        ready = select.select([listener.fileno(), woken, *links], [], [])[0]
        if woken in ready:
            os.read(woken, 4096)
        for pid in [pid for pid, link in jobs.items() if link.fileno() in ready]:
            with contextlib.suppress(OSError):
                relay(pid)
        if listener.fileno() in ready:
            start()
