"""A `python` for DVC's stages that has the large libraries imported already.

The tests run hundreds of tiny stages, which would spend most of their time importing torch. A
server imports the libraries once and forks for each stage. It imports nothing of this package, so
each stage still loads the code that its project has.
"""

import marshal
import os
import socket
import sys

LIBRARIES = [
    *("av", "cv2", "h5py", "joblib", "openpyxl", "pandas", "pydantic", "rich.progress"),
    *("matplotlib.figure", "sklearn.linear_model", "sklearn.metrics", "timm", "torch._dynamo"),
]
STREAMS = [0, 1, 2]
SHIM = """#!/bin/sh
case "$1 $2" in
"-m stages."*) exec {python} -IS {script} {address} "$@" ;;
*) exec {python} "$@" ;;
esac
"""


def run_on_server(address, arguments):
    """The stage's exit code."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        socket.send_fds(connection, [b"."], STREAMS)
        connection.sendall(marshal.dumps((arguments, os.getcwd(), dict(os.environ))))  # noqa: PTH109
        return connection.recv(1)[0]


def fork_for_each_stage(address):
    """Returns only in a stage's own process, with the connection that asked for it."""
    import gc
    import signal
    from importlib import import_module

    for name in LIBRARIES:
        import_module(name)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # finished children need no waiting for
    with socket.create_server(address, family=socket.AF_UNIX) as server:
        print("ready", flush=True)
        while (connection := server.accept()[0]) and os.fork():
            connection.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if stage := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(stage, 0)[1])
        connection.send(bytes([code % 256]))
        os._exit(0)
    return connection


def become_stage(connection):
    import atexit
    import runpy

    with connection, connection.makefile("rb") as request:
        for given, stream in zip(socket.recv_fds(connection, 1, 3)[1], STREAMS, strict=True):
            os.dup2(given, stream)
        (_, module, *arguments), folder, variables = marshal.load(request)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    sys.path[:0] = filter(None, [folder, *variables.get("PYTHONPATH", "").split(os.pathsep)])
    sys.argv[1:] = arguments
    code = 1
    # Unloading the libraries would take longer than most stages do.
    atexit.register(lambda: (sys.stdout.flush(), sys.stderr.flush(), os._exit(code)))
    runpy.run_module(module, run_name="__main__", alter_sys=True)
    code = 0


if __name__ == "__main__":
    address, *arguments = sys.argv[1:]
    if arguments:
        sys.exit(run_on_server(address, arguments))
    become_stage(fork_for_each_stage(address))
