"""What Thrust and CUB removed, in forms that build with CUDA 11 to 13."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Fix, Match, NeedsHelper, Span, Unfixable
from migrator.core.memo import remembered
from migrator.program.builds.mentions import build_strings
from migrator.program.cxx.scopes import full_names, lookup
from migrator.rule.editing import Part, replace, splice
from migrator.rule.site import File, Site
from migrator.rule.toolkit import is_in_extension, is_seen_by_nvcc, vendored_library
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.declarations import Kind, declaration_at
from migrator.syntax.cxx.lexical import skip_space_back, token_after, token_before

_FUNCTORS = {"Sum": "sum_op", "Max": "max_op", "Min": "min_op", "identity": "identity"}
_ITERATORS = {
    "CountingInputIterator": "counting_iterator",
    "ConstantInputIterator": "constant_iterator",
    "DiscardOutputIterator": "discard_iterator",
    "TransformInputIterator": "transform_iterator",
}
_BASES = ("unary_function", "binary_function")
_INHERITED = ("result_type", "argument_type", "first_argument_type", "second_argument_type")
_BY_HAND = {
    **dict.fromkeys(("Equality", "Inequality", "Difference", "Division"), "Write the functor out."),
    **dict.fromkeys(("not1", "not2"), "Write the negated functor out."),
    **dict.fromkeys(("LaneId", "WarpId"), "Work it out from threadIdx and warpSize."),
    "CTA_SYNC": "Call __syncthreads().",
    "GridBarrier": "Use the grid synchronisation of cooperative groups.",
    "DeviceSpmv": "Use cusparseSpMV.",
    "TexRefInputIterator": "Use cub::TexObjInputIterator.",
}
_OF_THRUST = ("identity", "not1", "not2", *_BASES)
_PRIVATE_CUB = "thrust/system/cuda/detail/cub/"


def is_in_library(site: Site, library: str) -> bool:
    """Whether the name is in the toolkit's `thrust` or `cub`, and not in the project's copy."""
    name, project = site.name, site.project
    if name.access is not None or (library,) not in full_names(project, name):
        return False
    if library in _copies_seen(site.about(site.unit)):
        return False
    if name.scopes:
        opened = re.compile(rf"\bnamespace\s+{library}\s*\{{")
        own = project.own_definitions(site.unit, site.word)
        return not any(opened.search(unit.code) for unit, _ in own)
    return not lookup(project, name, tuple(Kind)) and not project.macros(site.unit, site.word)


@remembered
def _copies_seen(file: File) -> set[str]:
    return {vendored_library(file, unit).lower() for unit in file.project.visible(file.unit)}


def private_headers(file: File) -> Iterator[Match]:
    unit = file.unit
    for include, own in file.project.includes(unit):
        is_private = own is None and include.header.startswith(_PRIVATE_CUB)
        if is_private and unit.is_for_target(include.span.start) and is_in_extension(file):
            # Some of the single headers are gone too.
            fix = Fix((replace(unit, include.name_span, "cub/cub.cuh"),))
            yield Match(unit.path, include.name_span, f"<{include.header}> was removed", fix)


def removed_name(site: Site) -> Match | None:
    if site.word == "cub":
        edit = replace(site.unit, site.name.qualified_span, "cub")
        is_private = site.name.scopes == ("thrust", "cuda_cub")
        return site.fixed([edit], "`thrust::cuda_cub::cub` was removed") if is_private else None
    if not is_in_library(site, "thrust" if site.word in _OF_THRUST else "cub"):
        return None
    if site.word in _BY_HAND:
        raise Unfixable(_BY_HAND[site.word])
    if token_before(site.name.code, site.name.qualified_span.start)[0] == "using":
        raise Unfixable("Delete this declaration, qualify the uses, and run again.")
    if site.word in _BASES:
        return _without_base(site)
    return _iterator(site) if site.word in _ITERATORS else _functor(site)


def _functor(site: Site) -> Match:
    name, helper = site.name, _FUNCTORS[site.word]
    types = name.template_spans
    has_one_type = len(types) == 1
    is_of_void = has_one_type and site.unit.spelling(types[0]) == "void"
    if not is_seen_by_nvcc(site) or is_of_void or (site.word == "identity" and not has_one_type):
        raise Unfixable("Write the functor out.")
    edit = replace(site.unit, name.qualified_span, f"migrate_thc::{helper}")
    return site.fixed([edit, NeedsHelper(site.unit.path, name.offset, helper)])


def _iterator(site: Site) -> Match:
    name, new = site.name, _ITERATORS[site.word]
    types = name.template_arguments.items if name.template_arguments else None
    count = {"discard_iterator": 0, "transform_iterator": 3}.get(new, 1)
    if types is None or len(types) != count:
        raise Unfixable(f"Use thrust::{new}, whose template arguments differ.")
    parts: list[Part] = [f"thrust::{new}", Span(name.span.end, name.head_end)]
    if new == "transform_iterator":
        # As the reference type too, the value type keeps the conversion of the functor's result.
        value, operation, source = types
        parts[1:] = ["<", operation, ", ", source, ", ", value, ", ", value, ">"]
    edits = splice(site.unit, Span(name.qualified_span.start, name.head_end), parts)
    return site.fixed([*edits, *site.needs(f"thrust/iterator/{new}.h")])


def _without_base(site: Site) -> Match:
    code = site.name.code
    token, span = token_before(code, site.name.qualified_span.start)
    if token in ("public", "private", "protected"):
        token, span = token_before(code, span.start)
    is_sole_base = token == ":" and token_after(code, site.name.head_end)[0] == "{"
    uses = site.project.uses(site.project.visible(site.unit), *_INHERITED)
    is_relied_on = any(not _is_own_typedef(site, use) for use in uses)
    if not is_sole_base or is_relied_on:
        raise Unfixable("Drop the base class, and declare the typedefs that are used in its place.")
    clause = Span(skip_space_back(code, span.start), site.name.head_end)
    return site.fixed(splice(site.unit, clause, []))


def _is_own_typedef(site: Site, use: Name) -> bool:
    if use.scopes or use.before == "::":
        return False
    aliases = lookup(site.project, use, (Kind.ALIAS,))
    return declaration_at(use) is not None or any(alias.scope is not None for alias in aliases)


def namespace_macros(file: File) -> Iterator[Match]:
    unit, project = file.unit, file.project
    if "CUB_NS_PREFIX" not in unit.words or not is_in_extension(file):
        return
    linked = project.neighbours(unit)
    if "CUB_NS_QUALIFIER" in build_strings(project, project.extension(unit)) or any(
        "CUB_NS_QUALIFIER" in other.words or vendored_library(file, other) == "cub"
        for other in linked
    ):
        return
    includes_cub = any(header.startswith("cub/") for header in project.external_headers(unit))
    for macro in unit.directives.macros if includes_cub else ():
        if macro.name == "CUB_NS_PREFIX" and unit.is_for_target(macro.line.start):
            if not unit.conditions_at(macro.line.start):
                yield Match(unit.path, macro.name_span, file.rule.message)
