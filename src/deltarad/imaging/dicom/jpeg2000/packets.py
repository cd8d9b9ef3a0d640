"""JPEG 2000 packets, which list and hold the code-blocks of one resolution (ITU-T T.800, B.10)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

_LEAST_LENGTH_BITS = 3
_MOST_BIT_PLANES = 128
# The code for a number of passes is a run of fields. One that is all ones leads on to the next.
_PASS_FIELD_BITS = (1, 1, 2, 5, 7)


@dataclass
class CodeBlock:
    """A rectangle of wavelet coefficients that is coded on its own. It is empty until it has `passes`."""

    row: int
    column: int
    zero_bit_planes: int = 0
    passes: int = 0
    length_bits: int = _LEAST_LENGTH_BITS
    pieces: list[bytes] = field(default_factory=list)


class _Bits:
    """Reads a packet's header, in which a byte that follows 0xFF holds only seven bits."""

    def __init__(self, data: bytes, at: int) -> None:
        self._data, self._at, self._byte, self._left = data, at, 0, 0

    def read(self, count: int = 1) -> int:
        value = 0
        for _ in range(count):
            if not self._left:
                self._left = 7 if self._byte == 0xFF else 8
                self._byte, self._at = self._data[self._at], self._at + 1
            self._left -= 1
            value = value << 1 | self._byte >> self._left & 1
        return value

    def end(self) -> int:
        return self._at + (self._byte == 0xFF)


class _TagTree:
    """A number for each code-block, coded by a quadtree in which no node is less than its parent."""

    def __init__(self, depth: int) -> None:
        self._depth = depth
        self._nodes: dict[tuple[int, int, int], tuple[int, bool]] = {}

    def read(self, bits: _Bits, block: CodeBlock, limit: int) -> int:
        """The block's number, or `limit` if it is no less than that."""
        least = 0
        for node in _path_to(block, self._depth):
            own, is_known = self._nodes.get(node, (0, False))
            least = max(least, own)
            while not is_known and least < limit:
                is_known = bool(bits.read())
                least += not is_known
            self._nodes[node] = least, is_known
        return least


class Subband:
    """The code-blocks of one subband, in reading order."""

    def __init__(self, rows: int, columns: int) -> None:
        self.blocks = [CodeBlock(row, column) for row in range(rows) for column in range(columns)]
        self.depth = (max(rows, columns, 1) - 1).bit_length()
        self.first_layers, self.zero_bit_planes = _TagTree(self.depth), _TagTree(self.depth)


def read_packet(data: bytes, at: int, subbands: Sequence[Subband], layer: int) -> int:
    """Add one quality layer to the subbands' code-blocks, and return the position after the packet."""
    bits = _Bits(data, at)
    lengths = [pair for one in subbands for pair in _read_lengths(bits, one, layer)] if bits.read() else []
    at = bits.end()
    for block, length in lengths:
        block.pieces.append(data[at : at + length])
        at += length
    return at


def write_packet(subbands: Sequence[Subband]) -> bytes:
    """All that the subbands' code-blocks hold, as the packet of a single layer."""
    header, at, size = bytearray(), 0, 8
    bits = "1" + "".join(part for one in subbands for part in _header_bits(one))
    while at < len(bits) or size == 7:
        header.append(int(bits[at : at + size].ljust(size, "0"), 2))
        at, size = at + size, 7 if header[-1] == 0xFF else 8
    pieces = (piece for one in subbands for block in one.blocks if block.passes for piece in block.pieces)
    return b"".join([header, *pieces])


def _path_to(block: CodeBlock, depth: int) -> list[tuple[int, int, int]]:
    """The nodes of a tag tree from its root to the block."""
    return [(level, block.row >> level, block.column >> level) for level in range(depth, -1, -1)]


def _read_lengths(bits: _Bits, subband: Subband, layer: int) -> Iterator[tuple[CodeBlock, int]]:
    """Yield each code-block that this layer adds to, with the bytes that it adds."""
    for block in subband.blocks:
        if not (bits.read() if block.passes else subband.first_layers.read(bits, block, layer + 1) <= layer):
            continue
        if not block.passes:
            block.zero_bit_planes = subband.zero_bit_planes.read(bits, block, _MOST_BIT_PLANES)
        passes = 1
        for size in _PASS_FIELD_BITS:
            passes += (value := bits.read(size))
            if value < 2**size - 1:
                break
        while bits.read():
            block.length_bits += 1
        block.passes += passes
        yield block, bits.read(block.length_bits + passes.bit_length() - 1)


def _header_bits(subband: Subband) -> Iterator[str]:
    """Every inner node of both tag trees is given the value 0, which takes one bit when it is first met."""
    met_for_inclusion, met_for_planes = set[object](), set[object]()
    for block in subband.blocks:
        inner = set(_path_to(block, subband.depth)[:-1])
        yield "1" * len(inner - met_for_inclusion) + ("1" if block.passes else "0")
        met_for_inclusion |= inner
        if block.passes:
            yield "1" * len(inner - met_for_planes) + "0" * block.zero_bit_planes + "1"
            met_for_planes |= inner
            yield _passes_bits(block.passes)
            length, least = sum(map(len, block.pieces)), _LEAST_LENGTH_BITS + block.passes.bit_length() - 1
            yield "1" * (length.bit_length() - least) + f"0{length:0{least}b}"


def _passes_bits(passes: int) -> str:
    bits, rest = "", passes - 1
    for size in _PASS_FIELD_BITS:
        bits += f"{min(rest, 2**size - 1):0{size}b}"
        if (rest := rest - (2**size - 1)) < 0:
            break
    return bits
