"""Applies the catalogue's renames and call templates; patterns.py has their notation."""

import re
from collections.abc import Collection, Sequence

from migrator.catalogue.entries import Rewrite
from migrator.catalogue.index import Kind, Library, entry
from migrator.catalogue.patterns import VARIABLE, Parameter, Pattern, parse_pattern
from migrator.catalogue.target import target
from migrator.core.findings import Severity
from migrator.core.fixes import Change, Edit, Match, NeedsHelper, Span, Unfixable
from migrator.core.target import all_of
from migrator.program.cxx.losses.loss import goes_later
from migrator.program.cxx.provenance import comes_from_torch
from migrator.program.cxx.scopes import full_names, lookup
from migrator.program.cxx.types import TORCH_NAMESPACES
from migrator.program.written_for import written_for
from migrator.rule.argument_kinds import is_of_kind
from migrator.rule.cuda_init import initialise_before
from migrator.rule.editing import Part, has_side_effects, operand, replace, splice
from migrator.rule.helpers import helpers_in
from migrator.rule.site import Site
from migrator.syntax.cxx import ctype, declarations
from migrator.syntax.cxx.calls import Arguments, without_parentheses
from migrator.syntax.cxx.declarations import VALUES
from migrator.syntax.cxx.lexical import token_before

RECEIVERS = {"tensor": ctype.TENSOR, "event": ctype.EVENT, "context": ctype.CONTEXT}
# Their functions have the names of old operators, and other arguments.
_NEWER_NAMESPACES = frozenset({("torch", "fft"), ("torch", "linalg")})


def apply_templates(site: Site) -> Match | None:
    misfit = False
    for rewrite in site.rule.rewrites:
        pattern = parse_pattern(rewrite.old)
        if pattern.word != site.word:
            continue
        as_method = rewrite.method and site.name.receiver is not None
        bound = bind(site, pattern, as_method=as_method)
        if (pattern.receiver or as_method or site.rule.names_remain) and bound is None:
            continue
        if bound is not None and _is_present_form(site, rewrite, pattern, bound):
            continue
        if not (_is_tensor_method(site) if as_method else _names_old_api(site, pattern)):
            continue
        if _target_accepts(site, pattern):
            return None
        if bound is not None and _is_old_form(site, rewrite, pattern, bound):
            return site.fixed(_changes(site, rewrite, pattern, bound))
        misfit = not site.rule.names_remain
    return site.reported(help=f"No known form fits here. {site.rule.help}") if misfit else None


def _names_old_api(site: Site, pattern: Pattern) -> bool:
    name = site.name
    if pattern.receiver == "context":
        return site.types.of_receiver(name) == ctype.CONTEXT
    if pattern.receiver:
        return site.is_member_of(RECEIVERS[pattern.receiver])
    if not pattern.scopes:
        return name.is_unqualified
    if pattern.scopes[0] not in TORCH_NAMESPACES:
        return name.access is None and pattern.scopes in full_names(site.project, name)
    if name.is_unqualified and _is_hidden(site):
        return False
    if pattern.scopes != ("at",) or pattern.arguments is None:
        return site.is_in(*pattern.scopes[1:])
    if name.arguments is None and _is_namespace(site):
        return False
    if not _NEWER_NAMESPACES.isdisjoint(full_names(site.project, name)):
        return False
    return site.is_in() or _is_found_by_argument(site)


def _is_hidden(site: Site) -> bool:
    """What the project declares comes before anything that `using namespace` brings."""
    return bool(lookup(site.project, site.name, (*VALUES, declarations.Kind.FUNCTION))) or (
        (own := declarations.declaration_at(site.name)) is not None and own.kind in VALUES
    )


def _is_namespace(site: Site) -> bool:
    name = site.name
    before, span = token_before(name.code, name.whole.start)
    if before == "=":
        before = token_before(name.code, token_before(name.code, span.start)[1].start)[0]
    return name.after == "::" or before == "namespace"


def _is_found_by_argument(site: Site) -> bool:
    """C++ looks for a function in the namespace of its arguments too."""
    name = site.name
    return (
        name.is_unqualified
        and site.type_of(name.argument_spans[0] if name.argument_spans else name.span)
        == ctype.TENSOR
        and not site.project.declarations(site.unit, site.word)
    )


def _is_tensor_method(site: Site) -> bool:
    """Other matrix libraries have a `solve` and a `qr` too, so a tensor must be evident."""
    name = site.name
    if (found := site.types.of_receiver(name)) is not None:
        return found == ctype.TENSOR
    is_torchs = comes_from_torch(site.project, site.unit, name.receiver) if name.receiver else None
    if is_torchs is False or (is_torchs and not site.has_namesake):
        return is_torchs
    if (found := site.types.of_receiver(name, ask_clang=True)) is not None:
        return found == ctype.TENSOR
    if is_torchs is None and "Eigen" in site.unit.words:
        return False
    raise Unfixable(f"The object's type is not evident. If it is a tensor: {site.rule.help}")


def _target_accepts(site: Site, pattern: Pattern) -> bool:
    """An operator that a later release removed is no blocker for an earlier target."""
    if not site.rule.asks_index:
        # Its successor may need a newer C++ than this target is built with.
        is_rename = pattern.arguments is None and site.rule.severity is Severity.BLOCKER
        return is_rename and goes_later(Kind.CXX, "::".join((*pattern.scopes, site.word)))
    if any(parameter.kind for parameter in pattern.arguments or ()):
        return False
    scopes = ("at", "Tensor") if site.name.receiver else pattern.scopes
    found = entry(Library.TORCH, Kind.CXX, "::".join((*scopes, site.word)))
    counts = found.counts(target().torch[:2]) if found else ()
    return len(site.name.argument_spans) in counts if site.name.arguments else bool(counts)


def _is_present_form(
    site: Site, rewrite: Rewrite, pattern: Pattern, bound: dict[str, Span]
) -> bool:
    """Asked first, so that `x.sum(0, true)` raises no doubt about what `x` is."""
    is_by_type = site.rule.names_remain and not rewrite.changed_in
    return is_by_type and not _is_old_form(site, rewrite, pattern, bound)


def _is_old_form(site: Site, rewrite: Rewrite, pattern: Pattern, bound: dict[str, Span]) -> bool:
    typed = [p for p in pattern.arguments or () if p.kind and p.variable in bound]
    fits = all_of([is_of_kind(site, bound[p.variable], p.kind) for p in typed])
    if not rewrite.changed_in:
        return bool(fits)
    major, minor = map(int, rewrite.changed_in.split("."))
    if target().torch[:2] < (major, minor):
        return False
    if fits is None:
        fits = written_for(site.project, site.unit).is_before((major, minor))
    if fits is None:
        code = site.unit.spelling(bound[typed[0].variable])
        raise Unfixable(f"If `{code}` is a {typed[0].kind}, this is now `{rewrite.new}`.")
    return fits


def bind(site: Site, pattern: Pattern, *, as_method: bool = False) -> dict[str, Span] | None:
    """`as_method` takes the receiver for the first argument."""
    name = site.name
    first = [name.receiver] if as_method and name.receiver else []
    types = _bind_list(site, pattern.types, name.template_arguments, [])
    arguments = _bind_list(site, pattern.arguments, name.arguments, first)
    if pattern.arguments is not None and pattern.types is None and name.template_arguments:
        return None
    return None if types is None or arguments is None else types | arguments


def _bind_list(
    site: Site, parameters: Sequence[Parameter] | None, given: Arguments | None, first: list[Span]
) -> dict[str, Span] | None:
    if parameters is None:
        return {}
    if given is None:
        return None
    items = [*first, *given.items]
    last = len(parameters) - 1
    if parameters and parameters[last].variable.endswith("...") and len(items) > last:
        items = [*items[:last], Span(items[last].start, items[-1].end)]
    if len(items) > len(parameters) or not all(p.is_optional for p in parameters[len(items) :]):
        return None
    pairs = list(zip(parameters, items, strict=False))
    if any(p.literal and p.literal != site.unit.spelling(item) for p, item in pairs):
        return None
    if any(p.literal for p in parameters) and any(map(given.span.covers, site.unit.comments)):
        return None  # the comment would outlive the argument that it names
    return {p.variable: item for p, item in pairs if p.variable}


def filled(
    site: Site, new: str, bound: dict[str, Span], types: Collection[Parameter] | None
) -> list[Part]:
    """The new form, in which each argument is evaluated once and no operator can split one."""
    pieces = VARIABLE.split(new)
    for variable, span in bound.items():
        uses = pieces[1::2].count(variable)
        if uses != 1 and has_side_effects(site.unit, span):
            verb, code = "repeats" if uses else "drops", site.unit.spelling(span)
            raise Unfixable(f"The new form {verb} `{code}`, which may have side effects.")
    parts: list[Part] = [pieces[0]]
    for index in range(1, len(pieces), 2):
        before, variable, after = pieces[index - 1 : index + 2]
        is_argument = before.rstrip()[-1:] in tuple("([{,") and after.lstrip()[:1] in tuple(")]},")
        is_type = any(variable == parameter.variable for parameter in types or ())
        stays = is_argument or is_type or variable.endswith("...")
        parts += [bound[variable] if stays else operand(site.unit, bound[variable]), after]
    return parts


def _changes(
    site: Site, rewrite: Rewrite, pattern: Pattern, bound: dict[str, Span]
) -> list[Change]:
    new = _with_defaults(rewrite.new, pattern, bound)
    changes = [*_edits(site, new, pattern, bound), *site.needs(*rewrite.includes)]
    for helper in helpers_in(new):
        changes.append(NeedsHelper(site.unit.path, site.name.offset, helper))
    return initialise_before(site.project, site.name, changes) if rewrite.needs_cuda else changes


def _with_defaults(new: str, pattern: Pattern, bound: dict[str, Span]) -> str:
    for left_out in pattern.arguments or ():
        if left_out.is_optional and left_out.variable not in bound:
            comma = "" if left_out.default else ", "
            variable = re.escape(left_out.variable)
            new = re.sub(rf"{comma}\${variable}(?!\w)", left_out.default, new)
    return new


def _edits(site: Site, new: str, pattern: Pattern, bound: dict[str, Span]) -> list[Edit]:
    name = site.name
    start = name.whole.start
    own_prefix = f"${pattern.receiver}." if pattern.receiver else "::".join((*pattern.scopes, ""))
    head = new.removeprefix(own_prefix)
    is_same_form = bool(pattern.receiver) == bool(name.receiver)
    if own_prefix and head != new and is_same_form and not re.match(r"\w+::", head):
        new, start = head, name.offset  # the user's own receiver or qualifier stays
    elif name.receiver:
        variable = pattern.receiver or next(iter(bound))
        if not is_same_form and "," not in site.unit.spelling(name.receiver):
            bound = bound | {variable: without_parentheses(site.unit, name.receiver)}
        if not is_same_form and name.through_pointer:
            new = re.sub(rf"\${variable}\b", r"*\g<0>", new)
        bound = {variable: name.receiver} | bound
    if pattern.arguments is None:
        return [replace(site.unit, Span(start, name.span.end), new)]
    return splice(site.unit, Span(start, name.whole.end), filled(site, new, bound, pattern.types))
