"""What the ports of this family share."""

from migrator.core.fixes import Edit, Unfixable
from migrator.core.regex import lazy_regex
from migrator.program.cxx.scopes import full_names
from migrator.rule.editing import delete_item, require_droppable
from migrator.rule.site import Site
from migrator.rule.successors import comes_from

_HEADERS = lazy_regex(r"(.*/)?THC(Apply|Reduce|Sort|Tensor|DeviceTensor)\w*\.cuh")


def is_thcs(site: Site, *namesake_home: str) -> bool:
    """For a name that anybody may have, and that ATen may have in `at::<namesake_home>`."""
    return comes_from(site, _HEADERS) and not (
        namesake_home and ("at", *namesake_home) in full_names(site.project, site.name)
    )


def without_state(site: Site) -> list[Edit]:
    arguments = site.name.arguments
    if arguments is None or not arguments.items:
        raise Unfixable(f"`{site.word}` is not called here. Call it directly, and run again.")
    require_droppable(site.unit, arguments.items[0])
    return delete_item(site.unit, arguments, 0)


def require_nvcc(site: Site) -> None:
    if any(root.path.suffix in (".c", ".cc", ".cpp") for root in site.project.roots(site.unit)):
        raise Unfixable("Its successor needs nvcc. Move this to a .cu file, and run again.")
