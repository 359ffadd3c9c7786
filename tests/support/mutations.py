"""Random damage to a file."""

import re
import struct

NUMBERS = [b"0", b"-1", b"1", b"2", b"7", b"255", b"65536", b"4294967295", b"0.5", b"1e-30", b"1e17", b"1e38"]
OTHERS = [b"NaN", b"nan", b"1e999", b"null", b"[]", b"{}", b'""', b"true", b""]
WORDS = [struct.pack("<i", n) for n in (0, -1, 1, 2**31 - 1, 10**6)] + [
    struct.pack("<f", n) for n in (float("nan"), 1e17)
]


def mutated(data, random):
    at = random.randrange(len(data))
    size = random.randint(1, 40)
    kind = random.randrange(10)
    numbers = list(re.finditer(rb"-?\d+\.?\d*", data))
    if kind < 5 and numbers:
        number = random.choice(numbers)
        changed = data[: number.start()] + random.choice(NUMBERS if kind else OTHERS) + data[number.end() :]
        if data[:4] == b"glTF" and len(data) > 20:  # keep the chunks' lengths true
            sizes = [(n + len(changed) - len(data)) % 2**32 for n in struct.unpack_from("<II", data, 8)]
            return changed[:8] + struct.pack("<II", *sizes) + changed[16:]
        if b"\0" not in data:
            return changed
    return random.choice(
        [
            data[:at],
            data[:at] + data[at + size :],
            data[:at] + data[at : at + size] + data[at:],
            data[:at] + bytes([data[at] ^ 1 << random.randrange(8)]) + data[at + 1 :],
            data[:at] + random.randbytes(1) + data[at + 1 :],
            data[:at] + random.choice(WORDS) + data[at + 4 :],
        ]
    )
