"""`torch::jit::load` returned a shared pointer, and now returns the module."""

from collections.abc import Iterator

from migrator.core.fixes import Match
from migrator.rule.editing import wrap
from migrator.rule.site import File
from migrator.syntax.cxx.calls import assignee, names


def loaded_pointers(file: File) -> Iterator[Match]:
    unit = file.unit
    for name in names(unit, "load"):
        site = file.at(name)
        holder = assignee(unit, name.whole) if name.arguments and name.after == ";" else None
        if holder is None or not site.is_in("jit") or not unit.is_live(name.offset):
            continue
        held = file.type_of(holder.whole)
        # A module has no `->`, so an `auto` variable that is used with one held the pointer.
        later = (use for use in names(unit, holder.word) if use.offset > name.offset)
        is_pointer = holder.before == "auto" and next(later, holder).after == "->"
        if is_pointer or (held and held.name == "std::shared_ptr"):
            shared = wrap(unit, name.whole, "std::make_shared<torch::jit::Module>(", ")")
            yield site.fixed(shared)
