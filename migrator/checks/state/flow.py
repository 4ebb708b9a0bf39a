"""Follows THCState through an extension, and groups its holders."""

import re

from migrator.checks.state import holders
from migrator.checks.state.holders import HolderGroup
from migrator.checks.state.parameters import Parameters
from migrator.checks.state.values import SOURCES, StateValues, is_source
from migrator.core.fixes import Span
from migrator.program.cxx.statements import starts_statement
from migrator.program.project import Project
from migrator.rule.cuda_init import calls_needing_initialisation, initialise_before
from migrator.rule.editing import delete_item, delete_statement
from migrator.syntax.cxx.calls import Name, assignee, enclosing_call
from migrator.syntax.cxx.declarations import (
    Declaration,
    Kind,
    declaration_at,
    declared_among,
    forward_declaration,
)
from migrator.syntax.cxx.lexical import BOUNDARY, split_at, token_after
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

_DECLARATOR = re.compile(r"(?:\s*(?:const\b|__restrict\w*|[*&]))+\s*(?:\w+\s*::\s*)*(\w*)")
_STILL_USED = "still used here"


class StateFlow:
    def __init__(self, project: Project, units: list[Unit]) -> None:
        self._project = project
        self._units = units
        self._values = StateValues(project)
        self._parameters = Parameters(project, units, self._values)
        self._sites: dict[Name, HolderGroup] = {}
        self._variables: list[Declaration] = []
        self._by_word: dict[tuple[str, str], HolderGroup] = {}
        for name in project.uses(units, "THCState"):
            if not forward_declaration(name) and not project.own_definitions(name.unit, "THCState"):
                self._declare(name)
        getters = list(filter(is_source, project.uses(units, *SOURCES)))
        self._follow(getters)
        self._keep_cuda_initialised(getters)

    def group_at(self, name: Name) -> HolderGroup | None:
        return self._sites[name].root if name in self._sites else None

    def is_consumed(self, name: Name) -> bool:
        return name in self._values.consumed

    def _declare(self, site: Name) -> None:
        match = _DECLARATOR.match(site.code, site.span.end)
        if match is None:
            return
        name = Name(site.unit, match[1], match.start(1))
        declaration = declaration_at(name) if match[1] else None
        if declaration is None or declaration.kind is Kind.PARAMETER:
            if group := self._parameters.declare(site):
                self._sites[site] = group
                if declaration is not None:
                    self._values.groups[name] = group
                    self._variables.append(declaration)
        elif declaration.kind in (Kind.VARIABLE, Kind.FIELD, Kind.FUNCTION):
            self._sites[site] = self._hold(declaration)

    def _hold(self, declaration: Declaration) -> HolderGroup:
        name, group = declaration.name, HolderGroup()
        self._values.groups[name] = group
        self._variables.append(declaration)
        with group.guarded(name):
            group.add(holders.delete_declaration(declaration))
        if declaration.scope is None or declaration.is_member:
            self._link(declaration, group)
        if declaration.kind is Kind.FIELD and (
            filled := holders.positional_use(self._project, declaration)
        ):
            group.block(filled, "its class may be filled in by position here")
        if declaration.kind is Kind.FUNCTION and not holders.is_accessor(declaration):
            group.block(name, "returned by a function that does more than fetch it")
        return group

    def _link(self, declaration: Declaration, group: HolderGroup) -> None:
        """A definition goes with its declarations. Bare `extern`s stand for PyTorch's own."""
        word = declaration.name.word
        if declaration.kind is Kind.VARIABLE and not declaration.owner:
            namesakes = [d for d in declared_among(self._units, word) if d.scope is None]
            is_shared = any(not d.has_specifier("extern", "static") for d in namesakes)
            if declaration.has_specifier("static") or not is_shared:
                return
        self._by_word.setdefault((declaration.owner, word), group).merge(group)

    def _follow(self, getters: list[Name]) -> None:
        """First see what receives the pointer, then judge each use that nothing received."""
        uses = dict.fromkeys(getters)
        for use in getters:
            self._deduce(use)
        followed = 0
        while followed < len(self._variables) or self._parameters.pending:
            words = {declaration.name.word for declaration in self._variables[followed:]}
            followed = len(self._variables)
            found = [use for word in sorted(words) for use in self._uses_of(word)]
            for use in (*found, *self._parameters.take_pending()):
                uses[use] = None
                self._deduce(use)
                self._parameters.offer_to_macro(use)
        self._parameters.connect_calls()
        for declaration in self._variables:
            self._receive_initialiser(declaration)
        reaching = [(use, groups) for use in uses if (groups := self._values.groups_of(use))]
        open_uses = [(use, groups) for use, groups in reaching if not self._is_written(use, groups)]
        for use, groups in open_uses:
            for group in groups:
                group.merge(groups[0])
            if use not in self._values.consumed:
                self._discard(use, groups[0])

    def _uses_of(self, word: str) -> list[Name]:
        uses = self._project.uses(self._units, word)
        return [use for use in uses if not declaration_at(use) and self._values.groups_of(use)]

    def _deduce(self, use: Name) -> None:
        """`auto copy = state;`"""
        declaration = declaration_at(assignee(use.unit, use.whole)) if use.after == ";" else None
        if (
            declaration
            and declaration.has_specifier("auto")
            and declaration.name not in self._values.groups
        ):
            group = self._hold(declaration)
            if is_source(use):
                self._sites[use] = group

    def _receive_initialiser(self, declaration: Declaration) -> None:
        unit, group = declaration.unit, self._values.groups[declaration.name]
        if declaration.kind is Kind.FUNCTION:
            body = span_of(declaration.body) if declaration.body else Span(0, 0)
            for returned in re.compile(r"\breturn\s+([^;]*?)\s*;").finditer(unit.code, *body):
                self._values.receive(group, declaration.name, Span(*returned.span(1)))
        elif (value := declaration.value) is not None:
            if value.type in ("argument_list", "initializer_list"):
                value = value.named_children[0] if value.named_children else None
            if value is not None:
                self._values.receive(group, declaration.name, span_of(value))

    def _is_written(self, use: Name, groups: list[HolderGroup]) -> bool:
        """An assignment or a member's initialiser goes with its target."""
        group = groups[0]
        with group.guarded(use):
            if brackets := holders.member_initialiser(use):
                values = brackets.items
                group.add(*holders.delete_initialiser(use, brackets))
            elif use.after == "=" and starts_statement(use.unit, use.whole.start):
                equals = token_after(use.code, use.whole.end)[1]
                values = split_at(use.code, equals.end, ",", until=(";", BOUNDARY))
                following, semicolon = token_after(use.code, values[-1].end)
                end = semicolon.end if following == ";" else values[-1].end
                group.add(delete_statement(use.unit, Span(use.whole.start, end)))
            else:
                return False
            for other in groups:
                other.merge(group)
            for value in values:
                self._values.receive(group, use, value)
        return True

    def _discard(self, use: Name, group: HolderGroup) -> None:
        with group.guarded(use):
            if span := holders.discarding_statement(use) or holders.lazy_initialisation(use):
                group.add(delete_statement(use.unit, span))
            elif captures := holders.capture_list(use):
                group.add(*delete_item(use.unit, *captures))
            else:
                around = enclosing_call(use.unit, use.whole)
                group.block(use, f"still passed to `{around[0].word}`" if around else _STILL_USED)

    def _keep_cuda_initialised(self, getters: list[Name]) -> None:
        """Code that was half ported by hand may rely on a lazyInitCUDA() that is about to go."""
        for getter in getters:
            group = self._values.consumed.get(getter)
            if group is None or getter.word != "lazyInitCUDA":
                continue
            for call in calls_needing_initialisation(self._project, self._units):
                with group.guarded(call):
                    group.add(*initialise_before(self._project, call, []))
