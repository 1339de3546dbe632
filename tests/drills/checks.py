"""What must hold however parts fail. Each function returns the ways in which it did not."""

import base64
import collections
import hashlib
import statistics
import threading

BYTES = "no acknowledged byte is lost"
ONCE = "nothing runs twice"
QUOTA = "no quota is given back"
USES = "no counted use is given back"
TIME = "no budget or hour is given back"
SECRETS = "no marked secret is found"
GROWTH = "memory and descriptors do not grow"
CALLS = "calls fail only as documented"
PROGRESS = "all traffic gets through"
CHECKS = (BYTES, ONCE, QUOTA, USES, TIME, SECRETS, GROWTH, CALLS, PROGRESS)

MIB = 1 << 20
# The time left is in whole seconds, and so is each pod's stop time.
ROUNDING_SECONDS = 2
# Which streams are open, and how the allocator's arenas are filled, differs from moment to moment.
SPARE_DESCRIPTORS, SPARE_MEMORY = 3, 0.05


class Findings:
    """Counts the looks at each check, and tells of each violation once, as it is found."""

    def __init__(self, tell=print):
        self.looks, self.violations = collections.Counter(), []
        self._tell, self._lock = tell, threading.Lock()

    def judge(self, check, subject, problems):
        with self._lock:
            self.looks[check] += 1
            for problem in problems:
                if (violation := (check, f"{subject}: {problem}")) not in self.violations:
                    self.violations.append(violation)
                    self._tell(f'VIOLATION of "{check}" by {violation[1]}')


def _described(content):
    if content is None:
        return "nothing"
    return f"{len(content)} bytes with the hash {hashlib.sha256(content).hexdigest()[:16]}"


def changed(sent, received):
    return [] if sent == received else [f"{_described(sent)} came back as {_described(received)}"]


class Versions:
    """What a file may hold: the last acknowledged write, or all of a later one that got no answer."""

    def __init__(self):
        self._possible = [_described(None)]

    def attempted(self, content):
        self._possible.append(_described(content))

    def acknowledged(self, content):
        self._possible = [_described(content)]

    def lost(self, content):
        found = _described(content)
        return [] if found in self._possible else [f"it holds {found}, not {' or '.join(self._possible)}"]


def repeated(effects):
    return [f"{each} took effect {n} times" for each, n in collections.Counter(effects).items() if n > 1]


def missing(acknowledged, effects):
    return [f"{each} was acknowledged, and is gone" for each in sorted(set(acknowledged) - set(effects))]


def over_limit(held, limit):
    return [f"{sorted(held)} are more than the limit of {limit}"] if len(held) > limit else []


def uncounted(made, counted):
    return [f"{made} uses were made, and {counted} are counted"] if counted < made else []


def mischarged(charged, spans, passed):
    """`spans` are the seconds for which each pod was seen to serve. Every further pod is rounded anew."""
    rounding = ROUNDING_SECONDS + max(len(spans) - 1, 0)
    if sum(spans) - rounding <= charged <= passed + rounding:
        return []
    return [
        f"{charged:.0f} s were charged in {passed:.0f} s, of which {len(spans)} pods served {sum(spans):.0f}"
    ]


def forms_of(secret):
    """As it is, and in Base64 at each of the three places that it can have in a longer text."""
    plain = secret.encode()
    return [plain, plain.hex().encode(), *(base64.b64encode(bytes(n) + plain)[4:-4] for n in range(3))]


class Search:
    """Looks for secrets. Each place has a harmless text that must turn up, or else the search was blind."""

    def __init__(self, secrets, controls):
        self._forms = {name: forms_of(secret) for name, secret in secrets.items()}
        self._unseen = dict(controls)
        self.searched = collections.Counter()

    def leaks(self, place, content):
        self.searched[place] += len(content)
        if (control := self._unseen.get(place)) and control in content:
            self._unseen.pop(place, None)
        found = (name for name, forms in self._forms.items() if any(form in content for form in forms))
        return [f"{name} is there" for name in found]

    def blind(self):
        return [f"the search of {place} never met {control!r}" for place, control in self._unseen.items()]


Size = collections.namedtuple("Size", "memory descriptors")


def early_and_late(sizes):
    """Of the second quarter, after warming up, and the last. Calls come and go; a leak lifts the floor."""
    quarter = len(sizes) // 4
    return [
        Size(statistics.median(each.memory for each in part), min(each.descriptors for each in part))
        for part in (sizes[quarter : 2 * quarter], sizes[-quarter:])
    ]


def grown(sizes):
    early, late = early_and_late(sizes)
    problems = []
    if late.memory > early.memory * (1 + SPARE_MEMORY):
        problems.append(f"memory grew from {early.memory / MIB:.1f} to {late.memory / MIB:.1f} MiB")
    if late.descriptors > early.descriptors + SPARE_DESCRIPTORS:
        problems.append(f"descriptors grew from {early.descriptors} to {late.descriptors}")
    return problems


def undocumented(cause, message, documented):
    return [] if cause in documented else [f"{cause}: {message}"]


def stuck(before, after):
    """Both count the successes of each kind of traffic."""
    return [f"{kind} had no success" for kind, count in after.items() if count <= before.get(kind, 0)]
