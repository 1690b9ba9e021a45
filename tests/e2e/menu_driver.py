"""Finds its way through the device menu on a Terminal, by the labels of the rows."""
import re

from support import wait_for

MOST_ROWS = 100


def place(screen):
    """What a key changes and the clock does not: the title, the pointer's row and the foot."""
    lines = screen.splitlines()
    pointed = [line[3:] for line in lines if line.startswith(" > ")]
    return lines[0][:24], pointed[0] if pointed else "", lines[-2:]


class MenuDriver:
    """Each step waits for its effect, so that no key lands on a page it was not meant for."""

    def __init__(self, terminal):
        self.terminal = terminal

    def __getattr__(self, name):
        return getattr(self.terminal, name)

    def settled_screen(self):
        """A screen that is not half drawn, as one from a serial line can be."""
        screens = [self.screen()]

        def steady():
            screens.append(self.screen())
            return len(screens) > 2 and len({str(place(screen)) for screen in screens[-3:]}) == 1

        wait_for(steady, "the screen to settle")
        return screens[-1]

    def step(self, key):
        before = place(self.settled_screen())
        self.press(key)
        try:
            wait_for(lambda: place(self.screen()) != before, f"the effect of {key}")
        except AssertionError as error:
            raise AssertionError(f"{error}; the screen:\n{self.screen()}") from None

    def point_at(self, label):
        """Moves to the row that starts with `label`, which must be on the screen or below it."""
        for _ in range(MOST_ROWS):
            screen = self.settled_screen()
            if place(screen)[1].startswith(label):
                return
            above = screen.partition("\n > ")[0]
            self.step("Up" if re.search(rf"(?m)^   {re.escape(label)}", above) else "Down")
        raise AssertionError(f"there is no row {label!r}:\n{self.screen()}")

    def choose(self, *labels):
        for label in labels:
            self.point_at(label)
            self.step("Enter")

    def back(self):
        self.step("Escape")

    def answer(self, text):
        """Replaces the text of the open prompt, and accepts it."""
        self.expect("Esc Cancel")
        self.press("End", "C-u")
        self.type(text)
        self.expect(f"> {text}")
        self.press("Enter")

    def set(self, label, text):
        self.choose(label)
        self.answer(text)
        self.expect(absent=["Esc Cancel"])
