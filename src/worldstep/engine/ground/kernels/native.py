"""The kernels' primitives in machine code: raw pointers, records and bit operations, taught to Numba."""

# mypy: allow-untyped-decorators

import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types as numba_types
from numba.core import cgutils as numba_cgutils
from numba.core import imputils
from numba.core.typing import templates
from numba.extending import box, intrinsic, models, register_jitable, register_model, type_callable

from worldstep.engine.ground.kernels import vectors
from worldstep.engine.ground.kernels.records import LINE, WORD_BYTES, Field, Home, Record
from worldstep.jit import kernel

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba's extension interface has few annotations.
types, cgutils, lowering, typing = cast(tuple[Any, ...], (numba_types, numba_cgutils, imputils, templates))
_typed, _modelled, _boxed = cast(tuple[Any, ...], (type_callable, register_model, box))
_WORD = vectors.WORD


def part(function: Function) -> Function:
    """Marks a function that only kernels call."""
    return register_jitable(error_model="numpy", _nrt=False, no_cfunc_wrapper=True)(function)


def inlined(function: Function) -> Function:
    """As `part`, for one that is copied into each caller."""
    return register_jitable(error_model="numpy", _nrt=False, no_cfunc_wrapper=True, forceinline=True)(function)


def entry(signature: str, nogil: bool) -> Callable[[Function], Callable[[], Function]]:
    """Marks a kernel that Python calls. Gives a function that loads or compiles it, and returns it."""

    def declared(function: Function) -> Callable[[], Function]:
        dispatcher: Any = kernel(self_contained=True, nogil=nogil, no_cfunc_wrapper=True, error_model="numpy")(function)
        loaded: list[Function] = []

        def load() -> Function:
            if not loaded:
                bare = dispatcher.compile(signature)
                dispatcher.disable_compile()
                # The bare function is quicker to call, but only the dispatcher checks the types of arrays.
                loaded.append(dispatcher if "[" in signature else bare)
            return loaded[0]

        return load

    return declared


class _LineType(types.Type):  # type: ignore[misc, name-defined]
    """The type of a `LINE` that a kernel has read."""


_LINE = _LineType("line")


class _PointerType(types.Type):  # type: ignore[misc, name-defined]
    def __init__(self, item: Any, read_only: bool) -> None:
        self.item, self.read_only = item, read_only
        self.widened = item if item == _LINE else types.float64 if isinstance(item, types.Float) else types.int64
        super().__init__(f"pointer({item}, {read_only})")


class _RecordType(types.Type):  # type: ignore[misc, name-defined]
    """Three addresses: of the record, a state and scratch memory."""

    def __init__(self, record: type[Record]) -> None:
        self.record = record
        super().__init__(record.__name__)

    def type_of(self, field: Field) -> Any:
        if field.item is None:
            return types.int64
        item = _LINE if field.item == LINE else getattr(types, field.item.name)
        return _PointerType(item, self.record.READ_ONLY and field.home is Home.RECORD)


@_modelled(_LineType)
class _LineModel(models.PrimitiveModel):
    def __init__(self, manager: Any, line: _LineType) -> None:
        super().__init__(manager, line, vectors.WORDS)  # type: ignore[no-untyped-call]


@_modelled(_PointerType)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pointer: _PointerType) -> None:
        super().__init__(manager, pointer, manager.lookup(pointer.item).get_data_type().as_pointer())  # type: ignore[no-untyped-call]


@_modelled(_RecordType)
class _RecordModel(models.StructModel):
    def __init__(self, manager: Any, record: _RecordType) -> None:
        super().__init__(manager, record, [(home.name, types.voidptr) for home in Home])  # type: ignore[no-untyped-call]


@typing.infer_getattr
class _RecordAttributes(typing.AttributeTemplate):  # type: ignore[misc, name-defined]
    key = _RecordType

    def generic_resolve(self, record: _RecordType, name: str) -> Any:
        return record.type_of(record.record.FIELDS[name]) if name in record.record.FIELDS else None


def _base(builder: Any, record: Any, home: Home) -> Any:
    return builder.extract_value(record, list(Home).index(home))


def _slot(builder: Any, record: Any, field: Field) -> Any:
    base = _base(builder, record, field.home if field.item is None else Home.RECORD)
    return builder.bitcast(builder.gep(base, [_WORD(WORD_BYTES * field.slot)]), _WORD.as_pointer())


def _load(builder: Any, pointer: Any, read_only: bool) -> Any:
    value = builder.load(pointer)
    if read_only:
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@lowering.lower_getattr_generic(_RecordType)
def _get_field(context: Any, builder: Any, record_type: _RecordType, record: Any, name: str) -> Any:
    # Loops in kernels turn a few times each. Unrolling and vectorising them gains nothing, and takes a third of the
    # time to compile. Numba has no option for that, so any function that reads a record is marked here.
    builder.function.attributes.add("optsize")
    field = record_type.record.FIELDS[name]
    is_counter = field.item is None and field.home is Home.STATE
    word = _load(builder, _slot(builder, record, field), record_type.record.READ_ONLY and not is_counter)
    if field.item is None:
        return word
    pointer = context.get_value_type(record_type.type_of(field))
    if field.home is Home.RECORD:
        return builder.inttoptr(word, pointer)
    return builder.bitcast(builder.gep(_base(builder, record, field.home), [word]), pointer)


@lowering.lower_setattr_generic(_RecordType)
def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (record_type, value_type), (record, value) = signature.args, arguments
    slot = _slot(builder, record, record_type.record.FIELDS[name])
    builder.store(context.cast(builder, value, value_type, types.int64), slot)


@_typed(operator.getitem)
def _type_get_item(_: Any) -> Any:
    def typer(pointer: Any, index: Any) -> Any:
        return pointer.widened(pointer, types.int64) if isinstance(pointer, _PointerType) else None

    return typer


@_typed(operator.setitem)
def _type_set_item(_: Any) -> Any:
    def typer(pointer: Any, index: Any, value: Any) -> Any:
        writable = isinstance(pointer, _PointerType) and not pointer.read_only
        return types.void(pointer, types.int64, pointer.widened) if writable else None

    return typer


@lowering.lower_builtin(operator.getitem, _PointerType, types.int64)
def _get_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer = signature.args[0]
    item = _load(builder, builder.gep(arguments[0], [arguments[1]], inbounds=True), pointer.read_only)
    return context.cast(builder, item, pointer.item, pointer.widened)


@lowering.lower_builtin(operator.setitem, _PointerType, types.int64, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer = signature.args[0]
    item = context.cast(builder, arguments[2], pointer.widened, pointer.item)
    builder.store(item, builder.gep(arguments[0], [arguments[1]], inbounds=True))
    return context.get_dummy_value()


def _teach_lines(instruction: str, *operations: Any) -> None:
    for operation in operations:
        _typed(operation)(lambda _: lambda one, other: _LINE if one == other == _LINE else None)
        lowering.lower_builtin(operation, _LineType, _LineType)(
            lambda context, builder, signature, arguments: getattr(builder, instruction)(*arguments)
        )


_teach_lines("and_", operator.and_, operator.iand)
_teach_lines("xor", operator.xor, operator.ixor)


def opener(record: type[Record]) -> Any:
    def opened(_: Any, address: Any, state: Any, scratch: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pointers = [builder.inttoptr(each, cgutils.voidptr_t) for each in arguments]
            return cgutils.make_anonymous_struct(builder, pointers)

        return _RecordType(record)(types.int64, types.int64, types.int64), build

    return intrinsic(opened)


@intrinsic
def pointer_to(_: Any, array: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return (_PointerType(array.dtype, False)(array), build) if array.layout == "C" else None


@intrinsic
def copy(_: Any, target: Any, target_start: Any, source: Any, source_start: Any, count: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first, second = builder.gep(arguments[0], [arguments[1]]), builder.gep(arguments[2], [arguments[3]])
        cgutils.raw_memcpy(builder, first, second, arguments[4], target.item.bitwidth // 8)
        return context.get_dummy_value()

    signature = types.void(target, types.int64, source, types.int64, types.int64)
    return (signature, build) if target.item == source.item else None


@intrinsic
def write_bits(_: Any, target: Any, start: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors.write_bits(builder, builder.gep(arguments[0], [arguments[1]]), arguments[2])
        return context.get_dummy_value()

    return (types.void(target, types.int64, types.int64), build) if target.item == types.int8 else None


class _ObjectType(types.Opaque):  # type: ignore[misc, name-defined]
    """A new reference to a Python object, or null once an exception is set. A kernel can only return it."""


_modelled(_ObjectType)(models.OpaqueModel)
_boxed(_ObjectType)(lambda kind, reference, boxer: reference)


@intrinsic
def picked(_: Any, kind: Any, items: Any, places: Any, count: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        subclass, source = (builder.inttoptr(address, python.pyobj) for address in arguments[:2])
        allocator = ir.FunctionType(python.pyobj, [python.pyobj, python.py_ssize_t])
        allocate = cgutils.get_or_insert_function(builder.module, allocator, "PyType_GenericAlloc")
        new = builder.call(allocate, [subclass, python.py_ssize_t(0)])
        result = cgutils.alloca_once_value(builder, new)
        with builder.if_then(cgutils.is_not_null(builder, new)), cgutils.for_range(builder, arguments[3]) as loop:
            place = builder.sext(builder.load(builder.gep(arguments[2], [loop.index])), python.py_ssize_t)
            failed = python.list_append(new, python.list_getitem(source, place))
            with builder.if_then(cgutils.is_not_null(builder, failed), likely=False):  # out of memory
                python.decref(new)
                builder.store(python.get_null_object(), result)
                loop.do_break()
        return builder.load(result)

    return _ObjectType("object")(types.int64, types.int64, places, types.int64), build


@intrinsic
def nth_one(_: Any, word: Any, rank: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return vectors.nth_one(builder, *arguments)

    return types.int64(types.int64, types.int64), build


def _unary(result: Any, operand: Any, emit: Callable[[Any, Any], Any]) -> Any:
    def typed(_: Any, value: Any) -> Any:
        return result(operand), lambda context, builder, signature, arguments: emit(builder, arguments[0])

    return intrinsic(typed)


ones_in_line = _unary(types.int64, _LINE, vectors.ones_in_line)
filled_words = _unary(types.int64, _LINE, vectors.filled_words)
filled_bytes = _unary(types.int64, _LINE, vectors.filled_bytes)
unsigned = _unary(types.uint64, types.int64, lambda builder, word: word)
ones = _unary(types.int64, types.int64, lambda builder, word: builder.ctpop(word))
lowest = _unary(types.int64, types.int64, lambda builder, word: builder.cttz(word, cgutils.true_bit))
without_lowest = _unary(types.int64, types.int64, lambda builder, word: builder.and_(word, builder.sub(word, _WORD(1))))
bits_of = _unary(types.int64, types.float64, lambda builder, value: builder.bitcast(value, _WORD))
double_of = _unary(types.float64, types.int64, lambda builder, word: builder.bitcast(word, ir.DoubleType()))
