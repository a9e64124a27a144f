"""One multiply-add for several cases at once, in the processor's vector registers."""

from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic

LANES = 16


def _multiply_add(_context: Any, values: Any, out: Any, a: Any, b: Any) -> Any:
    """In a kernel: `values[out] += values[a] * values[b]`, for C-ordered rows of LANES floats.

    A plain loop gets there only behind checks for overlap that cost more than the arithmetic.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        row = ir.VectorType(ir.DoubleType(), LANES)
        rows = builder.bitcast(array.data, row.as_pointer())
        places = [builder.gep(rows, [builder.zext(i, ir.IntType(64))]) for i in arguments[1:]]
        out, a, b = (builder.load(place, align=8) for place in places)
        builder.store(builder.fadd(out, builder.fmul(a, b)), places[0], align=8)

    return types.void(values, out, a, b), generate


multiply_add: Any = intrinsic(_multiply_add)
