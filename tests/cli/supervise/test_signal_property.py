"""Random sequences of signals, targets and gaps have the same effect bare and wrapped.

The test plays a shell with job control. A plan keeps clear of the differences that timem(1) lists:
KILL and STOP that reach timem but not the job, and two copies of a signal that could merge."""
import os
import random
import signal
import time
from contextlib import suppress
from dataclasses import dataclass, field
from signal import SIGCONT, SIGKILL, SIGSTOP, SIGTSTP, SIGTTIN

import pytest
from harness import TIME_LIMIT, read_line, wait_until
from listening import await_move_noticed, await_witness, children_of, parent_of

SEEDS = range(int(os.environ.get("SIGNAL_SEEDS", 48)))
ORDINARY = [signal.Signals["SIG" + name].value for name in (
    "HUP INT QUIT TRAP ABRT BUS USR1 SEGV USR2 PIPE ALRM TERM XCPU PROF IO PWR SYS".split())]
COUNTED = [signal.SIGRTMIN + 1, signal.SIGRTMIN + 2]
# Orders for the job. SYNC is the highest, so the job takes it after all else that is pending.
EXIT, STOP_BY_TSTP, STOP_BY_STOP, SYNC = range(signal.SIGRTMIN + 10, signal.SIGRTMIN + 14)
TARGETS = ["pid", "group", "every process"]
WRAPPERS = ["exec timem -q", "exec timem -q -o run.jsonl -f 100", "true & exec timem -q",
            "exec timem -q timem -q"]

# The job and its worker print each signal that they trap.
JOB = f"""
import os, resource, signal, sys
move, trapped, ignored = sys.argv[1], eval(sys.argv[2]), eval(sys.argv[3])
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
for number in {ORDINARY}:
    signal.signal(number, signal.SIG_IGN if number in ignored else signal.SIG_DFL)
watched = {{*trapped, *{COUNTED}, signal.SIGCONT, *range({EXIT}, {SYNC} + 1)}}
signal.pthread_sigmask(signal.SIG_BLOCK, watched)
try:
    {{"stay": int, "setpgid": os.setpgrp, "setsid": os.setsid}}[move]()
except PermissionError:
    pass
name = "job"
if os.fork() == 0:
    name = "worker"
    watched = watched - {{signal.SIGCONT}} | set({ORDINARY})
    signal.pthread_sigmask(signal.SIG_BLOCK, watched)
    os.write(1, b"%d %d\\n" % (os.getppid(), os.getpid()))
while True:
    info = signal.sigtimedwait(watched, {TIME_LIMIT})
    if not info or info.si_signo == {EXIT}:
        os._exit(7)
    if info.si_signo in ({STOP_BY_TSTP}, {STOP_BY_STOP}):
        os.kill(os.getpid(), {SIGTSTP:d} if info.si_signo == {STOP_BY_TSTP} else {SIGSTOP:d})
    else:
        os.write(1, b"%s %d\\n" % (name.encode(), info.si_signo))
"""


@dataclass
class Plan:
    wrapper: str
    leads_group: bool
    move: str
    trapped: list
    ignored: list
    # Each is (stop, signals, target of the CONT). A signal is (number, target, gap before it).
    rounds: list = field(default_factory=list)
    last: tuple = ()

    @property
    def has_left(self):
        """A group's leader cannot."""
        return self.move != "stay" and not self.leads_group

    def targets(self, number):
        """Those by which a signal reaches the job, bare and wrapped."""
        if number in (SIGKILL, SIGSTOP):
            return TARGETS[1:] if self.move == "stay" else TARGETS[2:]
        return ["pid", "every process"] if self.has_left else TARGETS


def draw_stop(chance, plan):
    # In a session of its own, the job's group is orphaned, and the kernel ignores TSTP and TTIN.
    number = chance.choice([SIGSTOP, STOP_BY_STOP] + [SIGTSTP, SIGTTIN, STOP_BY_TSTP] * (
        plan.move != "setsid"))
    # Without a terminal, a timem within another cannot tell that a shell is waiting.
    if number in (STOP_BY_STOP, STOP_BY_TSTP):
        return None if plan.wrapper.count("timem") > 1 else (number, "pid", 0)
    return number, chance.choice(plan.targets(number)), 0


def draw_plan(seed):
    chance = random.Random(seed)
    numbers = chance.sample(ORDINARY, len(ORDINARY))
    move = chance.choice(["stay", "stay", "setpgid", "setsid"])
    plan = Plan(chance.choice(WRAPPERS if move == "stay" else WRAPPERS[:-1]),
                chance.random() < 0.5, move, trapped=numbers[:9], ignored=numbers[9:12])
    for _ in range(chance.randint(2, 4)):
        # The signals that would kill a job that has left are harmless when sent to its old group.
        burst = [(number, chance.choice(TARGETS)) for number in
                 chance.sample(numbers[:12], chance.randint(0, 4))
                 + chance.choices(COUNTED, k=chance.randint(0, 3))]
        burst += [(chance.choice([SIGKILL, SIGSTOP, *numbers[12:]]), "group")] * plan.has_left
        chance.shuffle(burst)
        signals = [(*each, chance.choice([0, 0, 0.001, 0.004, 0.02])) for each in burst]
        stop = draw_stop(chance, plan) if chance.random() < 0.4 else None
        plan.rounds.append((stop, signals, chance.choice(plan.targets(SIGCONT))))
    number = chance.choice([EXIT, SIGKILL, *numbers[12:]])
    plan.last = number, "pid" if number == EXIT else chance.choice(plan.targets(number)), 0
    return plan


def descendants(pid):
    return [pid] + [each for child in children_of(pid) for each in descendants(child)]


class Run:
    def __init__(self, user, plan, wrapper):
        self.chance = random.Random(0)
        self.group = 0
        if not plan.leads_group:
            self.group = user.start("work", "hold", start_new_session=False,
                                    preexec_fn=os.setpgrp).pid
        self.process = user.start(
            "sh", "-c", f'{wrapper} python3 -IS job.py "$@"', "sh", plan.move, plan.trapped,
            plan.ignored, start_new_session=False, preexec_fn=lambda: os.setpgid(0, self.group))
        self.group = self.group or self.process.pid
        self.job, self.worker = map(int, read_line(self.process.stdout).split())
        command = self.job
        for _ in range(wrapper.count("timem")):
            await_witness(command)
            if plan.move != "stay":
                await_move_noticed(command, self.group)
            command = parent_of(command)

    def send(self, number, target, gap):
        time.sleep(gap)
        pids = {"pid": [self.process.pid], "group": [-self.group]}.get(target)
        if not pids:
            pids = descendants(self.process.pid)
            self.chance.shuffle(pids)
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def await_stop(self):
        return wait_until(
            lambda: os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WNOHANG)).si_status

    def trapped_since(self):
        """timem relays in order, so a SYNC to it alone comes after all that it still held."""
        lines = []
        os.kill(self.worker, SIGCONT)
        for name, pid in ("job", self.process.pid), ("worker", self.worker):
            os.kill(pid, SYNC)
            while (line := read_line(self.process.stdout)) != f"{name} {SYNC}":
                assert line, "the job has ended"
                lines.append(line)
        return sorted(lines)


def play(user, plan, wrapper):
    """What a shell sees of the job, and what the job traps."""
    run = Run(user, plan, wrapper)
    seen = []
    for stop, signals, cont_target in plan.rounds:
        if stop:
            run.send(*stop)
            seen.append(("stopped", run.await_stop()))
        for each in signals:
            run.send(*each)
        if stop:
            run.send(SIGCONT, cont_target, 0)
        seen.append(run.trapped_since())
    run.send(*plan.last)
    return seen + [("ended", run.process.wait(TIME_LIMIT))]


@pytest.mark.parametrize("seed", SEEDS)
def test_signals_have_the_same_effect_bare_and_wrapped(user, seed):
    user.write("job.py", JOB)
    plan = draw_plan(seed)
    bare = play(user, plan, "exec")
    assert bare[-1] == ("ended", 7 if plan.last[0] == EXIT else -plan.last[0])
    assert play(user, plan, plan.wrapper) == bare, plan
