"""A bounded, seeded run of mutated input against each parser of our own. FUZZ_ROUNDS makes it longer."""

import contextlib
import os
import random

import pytest

from execbay_api.core.errors import ApiError
from execbay_api.features.vault import references
from execbay_crds import hosts
from execbay_executor.protocol.channels import Multiplexer
from execbay_executor.protocol.errors import ProtocolError
from execbay_executor.protocol.frames import Frame, FrameType, encode

FRAMES = b"".join(
    encode(Frame(*each))
    for each in [
        (FrameType.HELLO, 0, b'{"version": 1}'),
        (FrameType.DATA, 1, b"abc"),
        (FrameType.PONG, 0, b""),
        (FrameType.CLOSE, 1, (3).to_bytes(8)),
    ]
)
COMMAND = (
    b"# it's\nX=\"$(cat ${vault://a/b})\" `id` $((1<<2)) $'\\'' <<-END\n${vault-agent://a/c}\n\tEND\necho 'x'"
)
TABLE = (
    b"# A\n```\n|x|\n```\n## Hosts\n\nref|host|user|port|via\n-|:-|-|-|-\n"
    b"`a`|[h](u)|**u**|22|b\nb|::1|u||\n\n|c|d|\n"
)


def feed_frames(data):
    multiplexer = Multiplexer()
    multiplexer.open("any")
    with contextlib.suppress(ProtocolError):
        multiplexer.feed(data)
        return True


def replace_references(data):
    with contextlib.suppress(ApiError):
        return bool(references.replace(data.decode(errors="replace"))[1])


def read_table(data):
    return bool(hosts.read_rows(hosts.choose({"infra.md": data}))[0])


def mutated(data, chance):
    for _ in range(chance.randint(1, 4)):
        start, other = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        filler = chance.choice(
            [b"", chance.randbytes(1), data[other : other + 4] * chance.choice([1, 1, 300])]
        )
        data = data[:start] + filler + data[start + chance.randint(0, 3) :]
    return data


@pytest.mark.parametrize(
    ("parse", "sample"),
    [(feed_frames, FRAMES), (replace_references, COMMAND), (read_table, TABLE)],
    ids=["frames", "references", "the Hosts table"],
)
def test_a_parser_raises_only_its_own_error(parse, sample):
    chance = random.Random(1)

    outcomes = {
        bool(parse(mutated(sample, chance))) for _ in range(int(os.environ.get("FUZZ_ROUNDS", "1000")))
    }

    assert (parse(sample), outcomes) == (True, {True, False})
