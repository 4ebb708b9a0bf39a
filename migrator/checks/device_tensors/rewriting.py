"""What the ports of this family share."""

import re

from migrator.core.fixes import Change, Edit, Match, NeedsHelper, Unfixable
from migrator.core.regex import lazy_regex
from migrator.program.cxx.scopes import full_names
from migrator.rule.editing import delete_item, replace, require_droppable
from migrator.rule.site import Site

_HEADERS = lazy_regex(r"(.*/)?THC(Apply|Reduce|Sort|Tensor|DeviceTensor)\w*\.cuh")


def is_thcs(site: Site, *namesake_home: str) -> bool:
    """For a name that anybody may have, and that ATen may have in `at::<namesake_home>`."""
    return (
        site.name.is_unqualified
        and any(map(_HEADERS.fullmatch, site.project.external_headers(site.unit)))
        and not (namesake_home and ("at", *namesake_home) in full_names(site.project, site.name))
    )


def renamed(site: Site, new: str, *headers: str) -> Match:
    return ported(site, [replace(site.unit, site.name.qualified_span, new)], *headers)


def ported(site: Site, edits: list[Edit], *headers: str) -> Match:
    """With the helpers that the new text names."""
    changes: list[Change] = [*edits, *site.needs(*headers)]
    for helper in re.findall(r"migrate_thc::(\w+)", " ".join(edit.text for edit in edits)):
        changes.append(NeedsHelper(site.unit.path, site.name.offset, helper))
    return site.fixed(changes)


def without_state(site: Site) -> list[Edit]:
    arguments = site.name.arguments
    if arguments is None or not arguments.items:
        raise Unfixable(f"`{site.word}` is not called here. Call it directly, and run again.")
    require_droppable(site.unit, arguments.items[0])
    return delete_item(site.unit, arguments, 0)


def require_nvcc(site: Site) -> None:
    if any(root.path.suffix in (".c", ".cc", ".cpp") for root in site.project.roots(site.unit)):
        raise Unfixable("Its successor needs nvcc. Move this to a .cu file, and run again.")
