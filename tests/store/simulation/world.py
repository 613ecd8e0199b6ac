"""Processes that take turns at storage calls, and the faults that strike them there. One seed decides everything."""

import random
import threading

from pail.format.times import from_microseconds

CRASH, POWER_CUT, ERROR, LOST_REPLY, LATE = FAULTS = ("crash", "power cut", "error", "lost reply", "late")
START_US = 2_000_000_000_000_000
HOUR_US = 3600 * 10**6
YEAR_US = 365 * 24 * HOUR_US
SKEWS_US = (0, 0, 0, 0, 5000, -5000, HOUR_US, 3 * YEAR_US, 7 * YEAR_US, -3 * YEAR_US, -20 * YEAR_US, -START_US)


class Killed(BaseException):
    """Unwinds a dead process. Whatever its handlers ask of storage does not happen."""


class Process:
    def __init__(self, skew_us=0):
        self.skew_us = skew_us
        self.alive = True
        self.using = ()  # The replicas whose loss of power kills it.
        self.on_store = lambda records: None  # Is told the records of its write just before they are stored.
        self.turn = threading.Lock()
        self.turn.acquire()


class World:
    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.current = Process()
        self.processes = [self.current]
        self.calls = 0
        self.trace = []
        self.late = []  # Requests that were given up, and are still on their way.
        self.cache = {}
        self.has_indexes = False
        self.switch_chance = 0
        self.fault = lambda call, key: None  # Says which fault strikes a call. A directed schedule also acts here.
        self._running = []

    def now(self):
        return from_microseconds(START_US + 1000 * self.calls + self.current.skew_us)

    def token(self, size_bytes=8):
        return self.dice.randbytes(size_bytes).hex()

    def in_any_order(self, jobs):
        """Stands for running them at once. Any of them may reach storage first."""
        results = {number: jobs[number]() for number in self.dice.sample(range(len(jobs)), len(jobs))}
        return [results[number] for number in range(len(jobs))]

    def step(self, replica, call, key):
        """Before each storage call: others may run, and a fault may strike. Returns one for the replica to act out."""
        me = self.current
        if me.alive and self._running and self.dice.random() < self.switch_chance:
            self._switch(self.dice.choice(self._running))
        if not me.alive:
            raise Killed
        self.calls += 1
        if self.late and self.switch_chance and self.dice.random() < 0.02:
            self.late.pop(self.dice.randrange(len(self.late)))()
        fault = self.fault(call, key)
        self.trace.append((replica.location, call, key, fault))
        if fault == POWER_CUT:
            replica.cut_power()
        if fault in (CRASH, POWER_CUT):
            me.alive = False
            raise Killed
        return fault

    def _switch(self, other):
        me = self.current
        if other is not me:
            self.current = other
            other.turn.release()
            me.turn.acquire()

    def run(self, programs):
        """Run functions as processes with skewed clocks. They are threads, of which only one is ever awake."""
        main, failures = self.current, []

        def body(process, program):
            process.turn.acquire()
            try:
                program()
            except BaseException as error:
                failures.append(error)
            self._running.remove(process)
            self.current = self.dice.choice(self._running) if self._running else main
            self.current.turn.release()

        for program in programs:
            process = Process(self.dice.choice(SKEWS_US))
            self._running.append(process)
            self.processes.append(process)
            threading.Thread(target=body, args=(process, program), daemon=True).start()
        self._switch(self._running[0])
        if failures:
            raise failures[0]

    def land_late_requests(self):
        while self.late:
            self.late.pop()()
