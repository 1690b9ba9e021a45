"""What the tests of call stacks share: folded stacks, and the truth about workloads/stacks.c."""
from collections import Counter

CUT = "[cut]"
CHAIN = ("first", "second", "third", "fourth", "leaf")
# For each mode, the program's own functions on its deepest stacks, outermost first.
TRUTH = {
    "chain": [("main", "run_chain", *CHAIN)],
    "churn": [("main", "run_churn", *CHAIN)],
    "library": [("main", "run_library", "compare", "leaf")],
    "clock": [("main", "run_clock")],
    "deep": [("main", "run_deep", *["descend"] * 200, "leaf")],
    "thread": [("thread_main", "run_chain", *CHAIN), ("main", "run_thread")],
    "signal": [("main", "run_signal", "handler", *CHAIN),
               ("main", "run_signal", "detailed_handler", *CHAIN)],
    "endless": [("main", "run_endless", "finish", "run_chain", *CHAIN)],
}
TRUE_STACKS = [stack for stacks in TRUTH.values() for stack in stacks]
OWN_FUNCTIONS = {name for stack in TRUE_STACKS for name in stack}


def folded(case, recording, *options):
    """Counts the samples of each stack, outermost frame first and without the process."""
    stacks = Counter()
    text = case.piview("export", recording, "--format", "folded", *options).stdout
    for line in text.splitlines():
        frames, count = line.rsplit(" ", 1)
        stacks[tuple(frames.split(";")[1:])] += int(count)
    return stacks


def percent(stacks, condition):
    return 100 * sum(n for stack, n in stacks.items() if condition(stack)) / sum(stacks.values())


def whole_percent(stacks):
    return percent(stacks, lambda stack: stack[0] != CUT)


def own_part(stack):
    return tuple(name for name in stack if name in OWN_FUNCTIONS)


def is_true(stack):
    """A whole stack starts like a true one, and a cut one is a stretch of a true one."""
    own = own_part(stack)
    return any(truth[start:start + len(own)] == own for truth in TRUE_STACKS
               for start in (range(len(truth)) if stack[0] == CUT else [0]))


def brief(stacks):
    return [(count, *stack[:12]) for stack, count in Counter(stacks).most_common(8)]


def assert_all_modes(case, stacks, shed=0):
    """Judges a recording of `stacks all`: nothing is invented, and nearly all is whole.

    `shed` stacks are left out of the share, since they tell only how busy the machine was.
    """
    case.assertEqual(brief({stack: n for stack, n in stacks.items() if not is_true(stack)}), [])
    # While the kernel loads the program there is no user stack, which on a board takes a while.
    stacks = {stack: n for stack, n in stacks.items() if "load_elf_binary" not in stack}
    cut = {stack: n for stack, n in stacks.items() if stack[0] == CUT}
    case.assertLessEqual(sum(cut.values()) - shed, 0.05 * (sum(stacks.values()) - shed), brief(cut))
    seen = {own_part(stack) for stack in stacks if stack[0] != CUT}
    for mode, truths in TRUTH.items():
        # In these two modes the innermost functions are too short to be sure of a sample.
        truth = truths[0][:2] if mode in ("churn", "library") else truths[0]
        case.assertTrue(any(own[:len(truth)] == truth for own in seen), mode)
    case.assertTrue(TRUTH["signal"][1] in seen, "the second handler")


def assert_waits(case, recording, printed, *options):
    """Judges a recording of workloads/waits.c with --off-cpu, by the seconds that it printed."""
    long_s, short_s = map(float, printed.split())
    rows = case.report(recording, "--measure", "off-cpu", "--process", "waits", *options)
    total = {row["function"]: row["total_percent"] for row in rows}
    # It is about 3, and would be 1 if waits were merely counted.
    case.assertAlmostEqual(total["wait_long"] / total["wait_short"], long_s / short_s, delta=0.6)
    rows = case.report(recording, "--process", "waits", "--binary", "waits", *options)
    case.assertEqual(rows[0]["function"], "compute", "waiting is no CPU time")
