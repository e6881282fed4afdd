"""Records: names and types for the words of a buffer.

    Angle = Annotated[int, Q(14, "rad")]

    class Pose(Record):
        tilt: Angle = field(-0.5, 0.5)
        wheels: Array[int] = field(length=2)

`pose.tilt` reads a word. On the class, `Pose.tilt` is that word's address, and `declared(Pose.tilt)` gives its scale,
unit and range. Under CPython a record is a view of its buffer. For the chip and for numba, `teeter_lowering` turns
every use into plain indexing, so records cost nothing there and this module is never on a board.
"""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Generic, Self, TypeVar, get_args, get_origin, overload

Item = TypeVar("Item")
SomeRecord = TypeVar("SomeRecord", bound="Record")


@dataclass(frozen=True)
class Q:
    """Fixed point: the word is the real value times 2**bits. Q(14, "rad") holds one radian as 16384."""

    bits: int = 0
    unit: str = ""
    low: int = -(2**31)  # the word's range
    high: int = 2**31 - 1
    times: int = 1  # for a scale that is no power of two, such as millivolts

    @property
    def scale(self) -> int:
        return self.times << self.bits


@dataclass(frozen=True)
class Shape:
    """What a field is: a word (`kind` is int), a record, or a sequence of `item`s."""

    kind: Any
    words: int
    number: Q = Q()
    item: Any = None

    def view(self, words: Any, at: int) -> Any:
        if self.kind is int:
            return int(words[at])
        return self.kind(words, at, self) if self.item else self.kind(words, at)


class Field(int):
    """A field's address, counted in words from the start of its record. It leads on to the fields inside it."""

    _shape: Shape

    def __new__(cls, address: int, shape: Shape) -> Self:
        made = super().__new__(cls, address)
        made._shape = shape
        return made

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return int, (int(self),)

    def __getattr__(self, name: str) -> "Field":
        inner = getattr(self._shape.kind, "fields", {}).get(name)
        if inner is None:
            raise AttributeError(f"{self._shape.kind.__name__} has no field {name}")
        return Field(self + inner, inner._shape)

    def __getitem__(self, index: int) -> "Field":
        if not (self._shape.kind is Array and 0 <= index * self._shape.item.words < self._shape.words):
            raise IndexError(index)
        return Field(self + index * self._shape.item.words, self._shape.item)

    def __get__(self, record: "Record | None", owner: type) -> Any:
        return self if record is None else self._shape.view(record.words, record._at + self)

    def __set__(self, record: "Record", value: int) -> None:
        if self._shape.kind is not int:
            raise TypeError("only a word can be assigned to")
        record.words[record._at + self] = value


def field(low: float | None = None, high: float | None = None, *, length: int = 0, at: Any = None) -> Any:
    """A field's range in real units, an array's length, or an address other than the next free one."""
    return {"low": low, "high": high, "length": length, "at": at}


def _shape(annotation: Any, low: float | None = None, high: float | None = None, length: int = 0) -> Shape:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Array, Span, Counted):
        item = _shape(arguments[0], low, high)
        return Shape(origin, item.words * length if origin is Array else 2, item.number, item)
    if origin is Annotated or annotation is int:
        number = arguments[1] if arguments else Q()
        ends = {name: round(end * number.scale) for name, end in (("low", low), ("high", high)) if end is not None}
        return Shape(int, 1, replace(number, **ends))
    return Shape(annotation, annotation.word_count)


def _from_the_start(index: int) -> int:
    if index < 0:
        raise IndexError("the chip cannot count from the end")
    return index


class Record:
    """`Kind()` makes one of zeros. `Kind(buffer)` views a buffer, and `Kind(record, address)` a place in another's."""

    fields: ClassVar[dict[str, Field]] = {}
    word_count: ClassVar[int] = 0
    words: Any  # the whole buffer
    _at: int

    def __init_subclass__(cls) -> None:
        cls.fields, following = dict(cls.fields), cls.word_count
        for name, annotation in vars(cls).get("__annotations__", {}).items():
            options = dict(vars(cls).get(name, {}))
            at = options.pop("at", None)
            cls.fields[name] = made = Field(following if at is None else at, _shape(annotation, **options))
            setattr(cls, name, made)
            following = made + made._shape.words
            cls.word_count = max(cls.word_count, following)

    def __init__(self, buffer: Any = None, at: int = 0) -> None:
        if buffer is None:
            buffer = array("i", bytes(4 * self.word_count))
        elif isinstance(buffer, bytes | bytearray):
            buffer = memoryview(buffer).cast("i")
        vars(self).update(words=buffer.words if isinstance(buffer, Record) else buffer, _at=at)

    def __setattr__(self, name: str, value: int) -> None:
        if name not in self.fields:
            raise AttributeError(f"{type(self).__name__} has no field {name}")
        self.fields[name].__set__(self, value)

    def __getitem__(self, address: int) -> int:
        return int(self.words[self._at + _from_the_start(address)])

    def __setitem__(self, address: int, value: int) -> None:
        self.words[self._at + _from_the_start(address)] = value

    def __bytes__(self) -> bytes:
        return bytes(self.words[self._at : self._at + self.word_count])


class Items(Generic[Item]):
    """Words or records that lie side by side."""

    def __init__(self, words: Any, at: int, shape: Shape) -> None:
        self.words, self._at, self._shape = words, at, shape

    def _addresses(self) -> range:
        return range(self._at, self._at + self._shape.words, self._shape.item.words)

    def __len__(self) -> int:
        return len(self._addresses())

    def __iter__(self) -> Iterator[Item]:
        return (self._shape.item.view(self.words, at) for at in self._addresses())

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> list[Item]: ...
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            _from_the_start(min(index.start or 0, index.stop or 0))
            return [self._shape.item.view(self.words, at) for at in self._addresses()[index]]
        return self._shape.item.view(self.words, self._address(index))

    def __setitem__(self, index: int, value: int) -> None:
        self.words[self._address(index)] = value

    def _address(self, index: int) -> int:
        return self._addresses()[_from_the_start(index)]


class Array(Items[Item]):
    """A fixed number of them, in place."""


class Span(Items[Item]):
    """Two words that point to them: the address of the first, and the address after the last."""

    fields: ClassVar = {"start": Field(0, Shape(int, 1)), "end": Field(1, Shape(int, 1))}
    start: Any = fields["start"]
    end: Any = fields["end"]

    def _addresses(self) -> range:
        return range(self.start, self.end, self._shape.item.words)


class Counted(Items[Item]):
    """Two words that point to them: the address of the first, and how many there are."""

    fields: ClassVar = {"start": Field(0, Shape(int, 1)), "count": Field(1, Shape(int, 1))}
    start: Any = fields["start"]
    count: Any = fields["count"]

    def _addresses(self) -> range:
        return range(self.start, self.start + self.count * self._shape.item.words, self._shape.item.words)


def address(part: "Record | Items[Any]") -> int:
    """Where a record is in its buffer."""
    return part._at


def after(record: SomeRecord) -> SomeRecord:
    """The record of the same kind that lies next to this one."""
    return type(record)(record, record._at + record.word_count)


# These take a field of a class, such as `Pose.tilt`, or a type, such as `Angle`. The build works them out.


def shape_of(what: Any) -> Shape:
    return what._shape if isinstance(what, Field) else _shape(what)


def size(what: Any) -> int:
    """In words."""
    return shape_of(what).words


def declared(what: Any) -> Q:
    return shape_of(what).number


def fixed(what: Any, value: float) -> int:
    """The word that stands for a real value."""
    return round(value * declared(what).scale)


def real(what: Any, word: Any) -> Any:
    """The real value that a word stands for."""
    return word / declared(what).scale


def extra_bits(*factors: Any, to: Any) -> int:
    """How many fraction bits a product of the factors has beyond those of `to`. Drop that many to convert it."""
    return sum(declared(factor).bits for factor in factors) - declared(to).bits
