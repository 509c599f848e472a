"""A `python`, a `dvc` and an `engagement` that have the large libraries imported already.

The tests run hundreds of tiny stages and commands, which would spend most of their time importing
torch or DVC. A server imports the libraries once and forks for each. It imports nothing of this
package, so each stage still loads the code that its project has.
"""

import marshal
import os
import socket
import sys

LIBRARIES = [
    *("av", "cv2", "h5py", "joblib", "openpyxl", "pandas", "pydantic", "rich.progress"),
    *("matplotlib.figure", "sklearn.linear_model", "sklearn.metrics", "timm", "torch._dynamo"),
    *("dvc.cli.parser", "dvc.repo.index", "dvc.repo.reproduce", "dvc.scm", "dvc.stage.cache"),
    *("dulwich.repo", "pygit2", "scmrepo.git", "typer"),
]
STREAMS = [0, 1, 2]
PYTHON_SHIM = """#!/bin/sh
case "$1 $2" in
"-m stages."* | "-m dvc") exec {client} "$@" ;;
*) exec {python} "$@" ;;
esac
"""
COMMAND_SHIM = """#!/bin/sh
exec {client} {command} "$@"
"""


def run_on_server(address, arguments):
    """The exit code."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        socket.send_fds(connection, [b"."], STREAMS)
        connection.sendall(marshal.dumps((arguments, os.getcwd(), dict(os.environ))))  # noqa: PTH109
        return connection.recv(1)[0]


def fork_for_each_request(address):
    """Returns only in a request's own process, with the connection that asked for it."""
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
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        connection.send(bytes([code % 256]))
        os._exit(0)
    return connection


def serve(connection, address):
    import atexit
    import runpy

    with connection, connection.makefile("rb") as request:
        for given, stream in zip(socket.recv_fds(connection, 1, 3)[1], STREAMS, strict=True):
            os.dup2(given, stream)
        arguments, folder, variables = marshal.load(request)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    is_module = arguments[0] == "-m"
    target, *sys.argv[1:] = arguments[is_module:]
    paths = variables.get("PYTHONPATH", "").split(os.pathsep)
    sys.path[:0] = filter(None, [folder * is_module, *paths])
    # What this process starts with its own interpreter is then warm too.
    sys.executable = os.path.join(os.path.dirname(address), "python")  # noqa: PTH118, PTH120
    code = 1
    # Unloading the libraries would take longer than most stages do.
    atexit.register(lambda: (sys.stdout.flush(), sys.stderr.flush(), os._exit(code)))
    try:
        if is_module:
            runpy.run_module(target, run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(target, run_name="__main__")
    except SystemExit as stop:
        code = 1 if isinstance(stop.code, str) else (stop.code or 0) % 256
        raise
    code = 0


if __name__ == "__main__":
    address, *arguments = sys.argv[1:]
    if arguments:
        sys.exit(run_on_server(address, arguments))
    serve(fork_for_each_request(address), address)
