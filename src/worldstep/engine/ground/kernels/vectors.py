"""The instructions behind those of `native`'s primitives that work on eight words, or 64 bytes, at once.

They name no processor. LLVM splits each vector to fit the registers of the one that it compiles for.
"""

from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils

from worldstep.engine.ground.kernels.layout import LINE_WORDS, WORD_BITS

WORD = ir.IntType(WORD_BITS)
WORDS = ir.VectorType(WORD, LINE_WORDS)
_BYTES = ir.VectorType(ir.IntType(8), WORD_BITS)


def ones_in_line(builder: Any, line: Any) -> Any:
    return _call(builder, "llvm.vector.reduce.add.v8i64", WORD, _ones_in_each(builder, line))


def filled_words(builder: Any, line: Any) -> Any:
    return _as_bits(builder, builder.icmp_unsigned("!=", line, WORDS(None)))


def filled_bytes(builder: Any, line: Any) -> Any:
    return _as_bits(builder, builder.icmp_unsigned("!=", builder.bitcast(line, _BYTES), _BYTES(None)))


def nth_one(builder: Any, word: Any, rank: Any) -> Any:
    """Tries eight places at once: first the bytes, then the bits of one. LLVM would give a binary search branches."""
    words, ranks, place = _repeated(builder, word), _repeated(builder, rank), WORD(0)
    for width in (8, 1):
        above = WORDS([WORD_BITS - width * (lane + 1) for lane in range(LINE_WORDS)])
        counts = _ones_in_each(builder, builder.shl(words, builder.sub(above, _repeated(builder, place))))
        passed = builder.ctpop(_as_bits(builder, builder.icmp_signed("<=", counts, ranks)))
        place = builder.add(place, builder.mul(passed, WORD(width)))
    return place


def write_bits(builder: Any, address: Any, word: Any) -> None:
    bits = builder.bitcast(word, ir.VectorType(ir.IntType(1), WORD_BITS))
    builder.store(builder.zext(bits, _BYTES), builder.bitcast(address, _BYTES.as_pointer()), align=1)


def _ones_in_each(builder: Any, words: Any) -> Any:
    return _call(builder, "llvm.ctpop.v8i64", WORDS, words)


def _as_bits(builder: Any, truths: Any) -> Any:
    return builder.zext(builder.bitcast(truths, ir.IntType(truths.type.count)), WORD)


def _repeated(builder: Any, word: Any) -> Any:
    lane = ir.IntType(32)
    first = builder.insert_element(WORDS(None), word, lane(0))
    return builder.shuffle_vector(first, first, ir.VectorType(lane, LINE_WORDS)(None))


def _call(builder: Any, name: str, result: Any, operand: Any) -> Any:
    declare: Any = cgutils.get_or_insert_function
    return builder.call(declare(builder.module, ir.FunctionType(result, [operand.type]), name), [operand])
