"""The ATen of 0.4, in which a `Type` made tensors."""

from migrator.core.fixes import Match, Span, Unfixable
from migrator.rule.editing import Part, replace, splice
from migrator.rule.site import Site
from migrator.syntax.cxx import ctype
from migrator.syntax.cxx.calls import enclosing_call

_RENAMED = {"tensorFromBlob": "from_blob", "scalarTensor": "scalar_tensor"}
_OLD_DEFAULT_STEPS = "100"
_JIT_WORDS = frozenset({"TypePtr", "TypeKind", "jit"})


def factory(site: Site) -> Match | None:
    name = site.name
    if name.arguments is None:
        return None
    items = name.arguments.items
    if name.receiver is not None:
        if site.types.of_receiver(name) != ctype.TYPE_PROPERTIES:
            return None
        kind: list[Part] = ["*", name.receiver] if name.through_pointer else [name.receiver]
        head, rest = "at::", items
        span = name.whole
    elif len(items) > 1 and site.is_in() and site.type_of(items[0]) == ctype.TYPE_PROPERTIES:
        head, kind, rest = "", [items[0]], items[1:]
        span = Span(name.offset, name.whole.end)
    else:
        return None
    word, arguments = _modern_call(site, rest)
    parts = [f"{head}{word}(", *(part for a in arguments for part in (a, ", ")), *kind, ")"]
    return site.fixed(splice(site.unit, span, parts))


def _modern_call(site: Site, items: list[Span]) -> tuple[str, list[Part]]:
    word = site.word
    if word == "tensor":
        # at::tensor would take the sizes for values.
        if len(items) > 2 or any(site.type_of(item) == ctype.STORAGE for item in items):
            raise Unfixable("Make an empty tensor, and point it at the storage with `set_`.")
        return ("empty_strided" if len(items) == 2 else "empty"), [*items] or ["{0}"]
    if word in ("linspace", "logspace") and len(items) == 2:
        return word, [*items, _OLD_DEFAULT_STEPS]
    if word.startswith("rand") and any("gen" in site.unit.spelling(item).lower() for item in items):
        raise Unfixable("Pass an at::Generator, and put the options last.")
    return _RENAMED.get(word, word), [*items]


def type_class(site: Site) -> Match | None:
    """`at::Type` now names an unrelated class of the JIT, which is held by `TypePtr`."""
    name = site.name
    # `at::Type` is declared by itself, so only a bare `Type` can be the JIT's.
    may_be_jits = name.scopes != ("at",) and not _JIT_WORDS.isdisjoint(site.unit.words)
    if not site.is_in() or name.scopes[:1] == ("c10",) or may_be_jits:
        return None
    if name.after not in ("&", "*", "const"):
        return None
    return site.fixed([replace(site.unit, name.qualified_span, "at::DeprecatedTypeProperties")])


def to_type(site: Site) -> Match | None:
    """`toType` and `toBackend` with arguments that they no longer take."""
    name, unit = site.name, site.unit
    items = name.argument_spans
    if (
        len(items) != 1
        or site.types.of_receiver(name) not in (None, ctype.TENSOR)
        or not name.receiver
    ):
        return None
    given = site.type_of(items[0])
    if site.word == "toType" and given == ctype.TYPE_PROPERTIES:
        from migrator.checks.tensors.strided_like import conversion_edits

        return site.fixed(conversion_edits(site, name), "`toType` no longer takes a `Type`")
    device = unit.spelling(items[0]).rpartition("::")[2]
    if site.word == "toBackend" and device in ("kCPU", "kCUDA"):
        edit = replace(unit, Span(name.offset, name.whole.end), f"{device[1:].lower()}()")
        return site.fixed([edit], "`toBackend` no longer takes a device type")
    return None


def backend_type(site: Site) -> Match | None:
    """`at::CUDA(k)` as the options of a factory."""
    name = site.name
    items = name.argument_spans
    around = enclosing_call(site.unit, name.whole) if len(items) == 1 and site.is_in() else None
    if around is None or not around[1] or site.type_of(around[0].whole) != ctype.TENSOR:
        return None
    if around[0].access or not site.types.is_in_torch_namespace(around[0]):
        return None
    parts: list[Part] = [f"at::device(at::k{site.word}).dtype(", items[0], ")"]
    return site.fixed(splice(site.unit, name.whole, parts))
