"""Thrust's headers bring fewer of their siblings with each release."""

from collections.abc import Iterator
from functools import cache
from itertools import repeat

from migrator.checks.toolkit.cccl import is_in_library
from migrator.core.fixes import Fix, Match
from migrator.core.graphs import reachable
from migrator.program.cxx.include_order import include_order
from migrator.program.project import is_compiled
from migrator.rule.site import File, Site
from migrator.rule.toolkit import within_reach
from migrator.syntax.cxx.calls import names
from migrator.syntax.cxx.unit import Unit

# Not listed: what nearly every header of Thrust brings, such as fill, transform and tuple.
_DECLARES = {
    "adjacent_difference": "adjacent_difference",
    "binary_search": "binary_search lower_bound upper_bound equal_range",
    "copy": "copy copy_n copy_if",
    "count": "count count_if",
    "device_free": "device_free",
    "device_malloc": "device_malloc",
    "device_ptr": "device_ptr device_pointer_cast",
    "device_vector": "device_vector",
    "equal": "equal",
    "execution_policy": "device host",
    "extrema": "min_element max_element minmax_element",
    "find": "find find_if find_if_not",
    "gather": "gather gather_if",
    "host_vector": "host_vector",
    "inner_product": "inner_product",
    "iterator/constant_iterator": "constant_iterator make_constant_iterator",
    "logical": "all_of any_of none_of",
    "merge": "merge merge_by_key",
    "partition": "partition stable_partition partition_copy",
    "reduce": "reduce reduce_by_key",
    "remove": "remove remove_if remove_copy remove_copy_if",
    "reverse": "reverse reverse_copy",
    "scatter": "scatter scatter_if",
    "sequence": "sequence",
    "set_operations": "set_difference set_intersection set_union",
    "sort": "sort sort_by_key stable_sort stable_sort_by_key is_sorted",
    "tabulate": "tabulate",
    "transform_reduce": "transform_reduce",
    "transform_scan": "transform_inclusive_scan transform_exclusive_scan",
    "unique": "unique unique_copy unique_by_key unique_by_key_copy",
}
# As of CUDA 13.0.
_BRINGS = {
    "partition": "sort count remove",
    "unique": "count",
    "sort": "extrema sequence find",
    "set_operations": "extrema",
    "extrema": "execution_policy transform_reduce",
    "execution_policy": "merge reverse copy",
    "sequence": "tabulate",
    "device_vector": "equal device_ptr",
    "equal": "mismatch",
    "reduce": "copy iterator/constant_iterator",
    "copy": "scatter",
    "device_delete": "device_free",
    "device_malloc_allocator": "device_malloc device_free",
    "device_new_allocator": "device_malloc device_free",
    **dict.fromkeys(("device_new", "device_make_unique"), "device_malloc"),
    **dict.fromkeys(("count", "inner_product"), "transform_reduce"),
    **dict.fromkeys(("host_vector", "universal_vector"), "equal"),
    **dict.fromkeys(("mismatch", "logical"), "find"),
    **dict.fromkeys(("find", "transform_reduce"), "reduce"),
    **dict.fromkeys(("remove", "scatter", "uninitialized_copy"), "copy"),
    **dict.fromkeys(
        ("device_allocator", "device_free", "device_malloc", "device_reference"), "device_ptr"
    ),
}
HEADER_OF = {
    word: f"thrust/{stem}.h" for stem, words in _DECLARES.items() for word in words.split()
}


@cache
def brought_by(header: str) -> frozenset[str]:
    if header.startswith("cub/"):
        return frozenset({"thrust/iterator/constant_iterator.h"})
    own = header.removeprefix("thrust/").removesuffix(".h")
    stems = reachable([own], lambda stem: _BRINGS.get(stem, "").split())
    return frozenset(f"thrust/{stem}.h" for stem in stems if header.startswith("thrust/"))


def lost_includes(file: File) -> Iterator[Match]:
    """One finding for each header, at its first use under each set of conditions."""
    unit = file.unit
    first: dict[tuple[str, ...], Match] = {}
    for name in sorted(names(unit, *HEADER_OF.keys() & unit.words), key=lambda name: name.span):
        site = file.at(name)
        if (match := _lost(site)) and (match := within_reach(site, match)):
            first.setdefault((HEADER_OF[name.word], *unit.conditions_at(name.offset)), match)
    yield from first.values()


def _lost(site: Site) -> Match | None:
    if site.name.scopes != ("thrust",) or not is_in_library(site, "thrust"):
        return None
    header = HEADER_OF[site.word]
    if all(_is_brought(site, root, header) for root in site.project.roots(site.unit)):
        return None
    message = f"`thrust::{site.word}` needs <{header}>, which no longer comes along"
    return Match(site.unit.path, site.name.span, message, Fix(tuple(site.needs(header)), last=True))


def _is_brought(site: Site, root: Unit, header: str) -> bool:
    order = include_order(site.project, root)
    # A macro is expanded later, and a header that nothing compiles may count on its includer.
    is_placed = is_compiled(root) and not site.unit.macro_at(site.name.offset)
    included = order.before(site.unit, site.name.offset) if is_placed else order.headers
    return included is None or any(map(_brings, included, repeat(header)))


@cache
def _brings(included: str, header: str) -> bool:
    """A header of ATen's kernels may bring any."""
    return header in brought_by(included) or included.startswith("ATen/native/")
