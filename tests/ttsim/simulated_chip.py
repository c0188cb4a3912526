"""The real ttnn on ttsim, in a child process that is started again whenever an error ends it."""

import multiprocessing
import os
import re
import subprocess
import sys
from pathlib import Path

SETTINGS = {
    "TT_METAL_SLOW_DISPATCH_MODE": "1",
    "TT_METAL_DISABLE_SFPLOADMACRO": "1",
    # Otherwise ttnn listens on a port, for a debugger.
    "TT_METAL_INSPECTOR_RPC": "0",
}
# For each request. A kernel that hangs would otherwise keep ttsim running for ever.
SECONDS = 300
# What ttsim says of code in ttnn's own headers. On Wormhole, it is the dummy unpack after an f32
# unpack to DEST. On Blackhole, it is an f32 broadcast, or a comparison in a root or a reciprocal.
HEADER_FAULTS = {
    "wormhole": re.compile("unpack_to_dst=0|cfg_context_id=1"),
    "blackhole": re.compile("setdvalid|lreg_dest=9"),
}


class Aborted(Exception):
    pass


class Simulator:
    def __init__(self, folder):
        self._output = folder / "output"
        self._environment = {"TT_METAL_LOGS_PATH": str(folder), **os.environ, **SETTINGS}
        self._process = None
        description = self.ask("describe")
        self.chip, self.grid = description["chip"], description["grid"]
        self.cores = self.grid[0] * self.grid[1]
        self.can_count_cores = description["can_count_cores"]
        self.can_count, self.can_stall = description["can_count"], description["can_stall"]

    def _start(self):
        self._connection, other_end = multiprocessing.Pipe()
        script = Path(__file__).with_name("device_process.py")
        with other_end, self._output.open("wb") as output:
            self._process = subprocess.Popen(
                [sys.executable, script, str(other_end.fileno())],
                env=self._environment,
                pass_fds=[other_end.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def _end(self):
        self._process.kill()
        self._process.wait()
        self._connection.close()
        self._process = None

    def _last_words(self):
        output = self._output.read_text("utf-8", "replace")
        error = re.search(r"(?m)^(?:\[\d+\] )?ERROR: (.*)", output)
        return error[1] if error else output.partition("backtrace:")[0][-2000:]

    def ask(self, method, *arguments):
        """Calls a method of device_process.Device."""
        if not self._process:
            self._start()
        try:
            self._connection.send((method, arguments))
            if not self._connection.poll(SECONDS):
                self._end()
                raise Aborted(f"ttsim was still running after {SECONDS} s")
            answer, failure = self._connection.recv()
        except (EOFError, ConnectionError):
            self._end()
            raise Aborted(self._last_words()) from None
        if failure:
            raise RuntimeError(failure)
        return answer

    def is_header_fault(self, aborted):
        return bool(HEADER_FAULTS[self.chip].search(str(aborted)))

    def close(self):
        if self._process:
            try:
                self._connection.send(None)
                self._process.wait(SECONDS)
            finally:
                self._end()
