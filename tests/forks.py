"""A stand-in for `python` that starts at once, as a fork of a server that has done the imports.

Importing TextAttack and torch takes ten seconds, and a fork takes none. The server imports only
other people's libraries, so a program finds this package as a new interpreter would. It gets its
caller's arguments, folder, variables, streams and signals. It does not suit a test of what is
imported when, or of a variable that a library reads as it is imported.

This file is also the server's program and the client's, so it needs only the standard library.
"""

import atexit
import gc
import json
import os
import runpy
import select
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

PRELOADED = (
    "textattack.commands.textattack_cli",
    "transformers.models.bert.modeling_bert",
    "transformers.models.distilbert.modeling_distilbert",
    "transformers.pipelines",
    "typer",
)
STREAMS = (0, 1, 2)


@contextmanager
def stand_in(environment):
    """The path of a program that takes a script, `-m MODULE` or `-c CODE`, as `python` does."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        address = os.path.join(folder, "socket")
        listener.bind(address)
        listener.listen()
        program = Path(folder, "python")
        client = shlex.join([sys.executable, "-I", "-S", __file__, "ask", address])
        program.write_text(f'#!/bin/sh\nexec {client} "$@"\n')
        program.chmod(0o700)
        server = [sys.executable, "-P", __file__, "serve", str(listener.fileno())]
        variables = {name: value for name, value in environment.items() if name != "PYTHONPATH"}
        # Python notes at its start whether a stream can seek, and programs will get pipes.
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(server, env=variables, pass_fds=[listener.fileno()], **pipes):
            listener.close()  # Clients are then refused, and do not hang, if the server fails.
            yield program


def ask(address, *arguments):
    """The client: have the server run a program, pass signals on to it, and end as it does."""
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"."], STREAMS)
        server.sendall(json.dumps([arguments, os.getcwd(), dict(os.environ)]).encode() + b"\n")
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: server.send(bytes([number])))
        status = int(server.recv(16))
    sys.exit(status if status >= 0 else 128 - status)


def serve(descriptor):
    """The server: answer each client in a fork, until standard input is closed."""
    gc.disable()
    for module in PRELOADED:
        import_module(module)
    import_module("numba").njit(lambda: 0)()  # numba loads most of itself at its first use.
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.socket(fileno=int(descriptor))
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        client, _ = listener.accept()
        if os.fork() == 0:
            listener.close()
            answer(client)
        client.close()


def answer(client):
    """Run the client's program in one more fork, and tell the client how it ended."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _, streams, _, _ = socket.recv_fds(client, 1, len(STREAMS))
    with client.makefile("rb") as lines:
        arguments, folder, variables = json.loads(lines.readline())
    if child := os.fork():
        threading.Thread(target=pass_on_signals, args=(client, child), daemon=True).start()
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        with suppress(OSError):
            client.sendall(str(status).encode())
        os._exit(0)
    client.close()
    for stream, number in zip(streams, STREAMS, strict=True):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    status = exit_status(arguments)
    # Python's own way out would take half a second to free all the libraries.
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def exit_status(arguments):
    try:
        run_as_python(*arguments)
    except SystemExit as ending:
        if isinstance(ending.code, int | None):
            return ending.code or 0
        print(ending.code, file=sys.stderr)
        return 1
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def pass_on_signals(client, child):
    """A client that has gone was killed, so its program is killed too."""
    with suppress(OSError):
        while number := client.recv(1):
            os.kill(child, number[0])
        os.kill(child, signal.SIGKILL)


def run_as_python(first, *others):
    if first == "-u":  # torchrun asks for output without a buffer, which no test needs.
        return run_as_python(*others)
    chosen = [path for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    own = os.getcwd() if first in ("-c", "-m") else os.path.dirname(os.path.abspath(first))
    sys.path[:0] = [own, *chosen]
    if first == "-c":
        sys.argv = [first, *others[1:]]
        exec(others[0], {"__name__": "__main__"})
    elif first == "-m":
        sys.argv = list(others)
        runpy.run_module(others[0], run_name="__main__", alter_sys=True)
    else:
        sys.argv = [first, *others]
        runpy.run_path(first, run_name="__main__")


if __name__ == "__main__":
    {"ask": ask, "serve": serve}[sys.argv[1]](*sys.argv[2:])
