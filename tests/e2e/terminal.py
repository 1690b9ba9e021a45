"""Runs a program in a real terminal, a private tmux server, and reads its screen."""
import itertools
import shlex
import subprocess

from support import wait_for

_numbers = itertools.count()


class Terminal:
    """The pane stays after the command ends, and then shows "[exit STATUS]"."""

    def __init__(self, case, *command, columns=80, lines=24, env=None):
        self._env = case.env
        self._socket = case.home / f"tmux-{next(_numbers)}"
        settings = [f"{key}={value}" for key, value in (env or {}).items()]
        script = shlex.join(["env", *settings, *map(str, command)])
        self._tmux("new-session", "-d", "-x", columns, "-y", lines, "-c", case.dir,
                   "sh", "-c", f'trap : INT; {script}; echo "[exit $?]"; exec cat')
        case.addCleanup(self.close)

    def _tmux(self, *words, check=True):
        return subprocess.run(["tmux", "-u", "-f", "/dev/null", "-S", self._socket,
                               *map(str, words)], env=self._env, check=check,
                              capture_output=True, encoding="utf-8", errors="replace").stdout

    def close(self):
        """Hangs up, as a dropped login does."""
        self._tmux("kill-server", check=False)

    def press(self, *keys):
        """Sends keys by tmux's names: "Enter", "Down", "C-c", "q"."""
        self._tmux("send-keys", "--", *keys)

    def type(self, text):
        self._tmux("send-keys", "-l", "--", text)

    def resize(self, columns, lines):
        self._tmux("resize-window", "-x", columns, "-y", lines)

    def screen(self, colours=False):
        return self._tmux("capture-pane", "-p", *(["-e"] if colours else []))

    def expect(self, *texts, absent=(), timeout_s=30):
        """Waits until the screen shows all of `texts` and none of `absent`, and returns it."""
        def matching_screen():
            screen = self.screen()
            shown = all(text in screen for text in texts)
            return screen if shown and not any(text in screen for text in absent) else None

        try:
            return wait_for(matching_screen, f"{texts} without {absent}", timeout_s)
        except AssertionError as error:
            raise AssertionError(f"{error}; the screen:\n{self.screen()}") from None
