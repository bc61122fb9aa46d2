"""Commands that are interrupted, or that the machine fails."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from stockade.cli.endings import plain_endings

# The command, even where it would inherit a background job's deafness to Ctrl-C.
_HEAR = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
_START = "from stockade.__main__ import start; start()"
HEARING = [sys.executable, "-c", f"{_HEAR}; {_START}"]


def test_ctrl_c_ends_a_command_and_its_workers_quietly(tmp_path):
    with subprocess.Popen(
        [*HEARING, "response", "clinic", "--budget", "0", "--out", tmp_path],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as command:
        assert "Setting up" in command.stderr.readline()
        os.killpg(command.pid, signal.SIGINT)
        errors = command.stderr.read()  # to the end, which every worker must reach
    assert command.returncode == 130 and "Traceback" not in errors and not list(tmp_path.iterdir())


def test_ctrl_c_while_the_commands_load_is_no_traceback():
    press = "lambda event, about: event == 'import' and about[0] == 'typer' and signal.raise_signal(signal.SIGINT)"
    code = f"{_HEAR}; import sys; sys.addaudithook({press}); {_START}"
    ended = subprocess.run([sys.executable, "-c", code, "schema"], capture_output=True)
    assert (ended.returncode, ended.stderr) == (-signal.SIGINT, b"")


def test_a_ctrl_c_that_python_drops_is_repeated():
    class Finalised:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(SystemExit, match="130"), plain_endings():
        Finalised()
        for _ in range(10**8):
            pass
    signal.signal(signal.SIGINT, before)


def test_a_closed_pipe_is_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run([*HEARING, "schema"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (1, b"")


def test_a_disk_that_fills_part_way_leaves_all_the_earlier_results(run, monkeypatch):
    def files():
        return {path.name: path.read_bytes() for path in Path("plan").iterdir()}

    def fill_up(descriptor):
        if not next(room):
            raise OSError(28, "No space left on device")

    assert run("design", "tiny", "--effort", "quick", "--budget", 1, "--out", "plan")[0] == 0
    before, room = files(), iter([True] * 4 + [False])
    monkeypatch.setattr("os.fsync", fill_up)
    status, _, err = run("design", "tiny", "--effort", "quick", "--budget", 3, "--out", "plan")
    assert status == 2 and "No space left" in err and files() == before
