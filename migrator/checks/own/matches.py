"""Where the user's own rules apply.

A built-in rule skips a name that the project defines. Here the definition is the very thing to
retire: it stays as it is, and its uses elsewhere are rewritten.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from migrator.catalogue.entries import HeaderMove, Rewrite
from migrator.catalogue.patterns import Pattern, parse_pattern
from migrator.checks.own.edits import edits_for
from migrator.core.fixes import Change, Fix, Match, NeedsInclude, Unfixable
from migrator.core.memo import remembered
from migrator.program.cxx.scopes import enclosing_class, full_names, lookup, surroundings
from migrator.rule.editing import delete_line
from migrator.rule.includes import Includes
from migrator.rule.site import File, Site
from migrator.rule.templates import RECEIVERS, bind
from migrator.syntax.cxx.calls import Name, names
from migrator.syntax.cxx.ctype import CType
from migrator.syntax.cxx.declarations import Declaration, Kind, declaration_at, declared_in
from migrator.syntax.cxx.lexical import WORD
from migrator.syntax.cxx.preprocessor import Include
from migrator.syntax.cxx.unit import Unit

_NAME_IN_TEMPLATE = re.compile(r"(?<![\w$])[A-Za-z_]\w*\b(?!\s*::)")


def own_matches(file: File) -> Iterator[Match]:
    for match in (*_in_code(file), *_in_includes(file)):
        yield match if file.rule.fixes else replace(match, fix=None)


@remembered
def _in_code(file: File) -> Iterator[Match]:
    unit, rule = file.unit, file.rule
    words = {parse_pattern(rewrite.old).word for rewrite in rule.rewrites} & unit.words
    for removed in rule.removed:
        words |= set(filter(re.compile(removed.pattern).fullmatch, unit.words))
    for name in (name for word in sorted(words) for name in names(unit, word)):
        if name.is_macro_parameter or unit.is_for_old_torch(name.offset):
            continue
        site = Site(file.project, file.catalogue, rule, unit, name)
        try:
            if match := _at(site):
                yield match
        except Unfixable as reason:
            yield site.reported(help=str(reason))


def _at(site: Site) -> Match | None:
    rule = site.rule
    forms = [r for r in rule.rewrites if _is_named(site, parse_pattern(r.old))]
    gone = [
        removed
        for removed in rule.removed
        if re.fullmatch(removed.pattern, site.word)
        if _is_in(site, tuple(WORD.findall(removed.scope)))
    ]
    if not forms and not gone:
        return None
    if declaration_at(site.name) or _is_inside(site.name, site.word):
        return site.kept(f"the definition of `{site.word}`, which `{rule.name}` retires")
    if not forms:
        return site.reported(help=gone[0].help)
    for rewrite in forms:
        if (bound := bind(site, parse_pattern(rewrite.old))) is not None:
            _refuse_doubtful(site, rewrite)
            edits = edits_for(site, rewrite, bound)
            needs = _needs(site, site.name.offset, rewrite.includes)
            return site.fixed([*edits, *needs])
    if any(site.word in _NAME_IN_TEMPLATE.findall(rewrite.new) for rewrite in forms):
        return None  # the name lives on, with other arguments
    raise Unfixable(f"No form of the rule fits here. {rule.help}".strip())


def _refuse_doubtful(site: Site, rewrite: Rewrite) -> None:
    if site.name.is_pasted:
        raise Unfixable("The name is put together by a macro. Change it by hand.")
    for word in _NAME_IN_TEMPLATE.findall(rewrite.new):
        if _is_inside(site.name, word):
            raise Unfixable(f"This is part of `{word}`, which would then be defined by itself.")
        if word != site.word and re.search(rf"(?<![\w$.:>]){word}\b", rewrite.new):
            if _is_local(site, word):
                raise Unfixable(f"The new form uses `{word}`, which a local name hides here.")


def _is_local(site: Site, word: str) -> bool:
    offset = site.name.offset
    return any(
        found.scope is not None and found.scope.start_byte <= offset < found.scope.end_byte
        for found in declared_in(site.unit, word)
        if found.is_member or found.name.offset < offset
    )


def _is_named(site: Site, pattern: Pattern) -> bool:
    if pattern.word != site.word:
        return False
    if pattern.receiver is None:
        return _is_in(site, pattern.scopes)
    if site.name.receiver is None:
        return False
    wanted = RECEIVERS.get(pattern.receiver, CType(pattern.receiver)).name.rpartition("::")[2]
    found = site.types.of_receiver(site.name, ask_clang=True)
    if found is None:
        raise Unfixable(
            f"The object's type is not evident. If it is {wanted}, change this by hand."
        )
    return found.name.rpartition("::")[2] == wanted


def _is_in(site: Site, scopes: tuple[str, ...]) -> bool:
    """Whether the name means the one in `scopes`, and no namesake."""
    name = site.name
    if name.access is not None:
        return False
    reach = full_names(site.project, name)
    if scopes not in reach:
        return False
    if own := declaration_at(name):
        return (own.scope is None or own.is_member) and (*_home(own), *name.scopes) == scopes
    for found in lookup(site.project, name, tuple(Kind)):
        if found.scope is not None and not (found.is_member and _home(found) == scopes):
            return False
    declared = site.project.declarations(site.unit, site.word)
    homes = {_home(found) for found in declared if found.scope is None and not found.name.scopes}
    around = _namespaces(site.unit, name.offset)
    is_global = site.unit.slice(name.qualified_span).startswith("::")
    # The innermost namespace that has the name hides the others.
    for depth in reversed(range(1 if is_global else len(around) + 1)):
        candidate = (*around[:depth], *name.scopes)
        if depth and (candidate == scopes or candidate in homes):
            return candidate == scopes
    if rivals := {home for home in homes & reach if home != scopes and not is_global}:
        rival = "::".join((*min(rivals), site.word))
        raise Unfixable(f"This may mean `{rival}`. Qualify the name and run again.")
    return True


def _home(declaration: Declaration) -> tuple[str, ...]:
    namespaces = _namespaces(declaration.unit, declaration.name.offset)
    return (*namespaces, declaration.owner) if declaration.is_member else namespaces


def _namespaces(unit: Unit, offset: int) -> tuple[str, ...]:
    return tuple(
        word
        for node in reversed(surroundings(unit, offset))
        if node.type == "namespace_definition" and node.children[0].type != "inline"
        for word in WORD.findall(unit.text_of(node.child_by_field_name("name")))
    )


def _is_inside(name: Name, word: str) -> bool:
    """Whether `name` stands in the definition of `word`."""
    unit = name.unit
    if macro := unit.macro_at(name.offset):
        return macro.name == word
    return enclosing_class(unit, name.offset) == word or any(
        found.span.contains(name.offset) and (found.scope is None or found.is_member)
        for found in declared_in(unit, word)
    )


def _needs(file: File, offset: int, headers: tuple[str, ...]) -> list[Change]:
    needs: list[Change] = []
    for header in headers:
        if not _is_header(file.unit, header):
            is_ours = any(_is_header(unit, header) for unit in file.project.units.values())
            need = NeedsInclude(file.unit.path, offset, f'"{header}"' if is_ours else header)
            # Naming the files that get the include lets the planner check that it may edit them.
            needs += [need, *Includes(file.project).unmet(need)]
    return needs


def _is_header(unit: Unit, header: str) -> bool:
    return unit.path.as_posix().endswith(f"/{header}")


def _in_includes(file: File) -> Iterator[Match]:
    unit = file.unit
    for include in unit.directives.includes if file.rule.headers else ():
        for move in file.rule.headers:
            is_old = any(fnmatchcase(include.header, pattern) for pattern in move.old)
            if is_old and include.header not in move.new:
                yield _moved(file, include, move)
                break


def _moved(file: File, include: Include, move: HeaderMove) -> Match:
    unit = file.unit
    match = Match(unit.path, include.name_span, file.rule.message.replace("{name}", include.header))
    old = file.project.resolve(unit, include)
    implements = old is not None and old.path.stem == unit.path.stem
    if (
        implements
        or any(m.kept for m in _in_code(file))
        or any(_is_header(unit, new) for new in move.new)
    ):
        reason = f"`{include.header}` is included by the code that implements or replaces it"
        return replace(match, message=reason, kept=True)
    if move.manual:
        return replace(match, help=move.manual)
    # A fix that goes last is looked at again once the other fixes are made.
    inner = file.project.closure(old) if old else []
    users = (replace(file, unit=u) for u in file.project.visible(unit) if u not in inner)
    if any(not found.kept for user in users for found in _in_code(user)):
        return replace(match, help="Code that needs this header remains. Deal with that first.")
    changes = (delete_line(unit, include.span), *_needs(file, include.span.start, move.new))
    return replace(match, fix=Fix(changes, last=True))
