"""Turns what went wrong in the copy into findings in the user's files."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from migrator.catalogue.entries import load_catalogue
from migrator.core.findings import Finding, Related
from migrator.core.wording import first_few
from migrator.syntax.cxx.symbols import name_in_symbol
from migrator.verify.diagnostics import CompilerError, Spot, errors_in, explanation
from migrator.verify.mirror import Mirror
from migrator.verify.outcomes import BuildRun, ScriptRun
from migrator.verify.places import Excerpt, Places
from migrator.verify.toolchain import output_of

_MAX_NAMED = 3
_MAX_ERRORS_PER_FILE = 10
_MAX_DETAIL_LINES = 6
_CMAKE_ERROR = re.compile(r"(?m)^CMake Error.*\n.*")
_QUOTED = re.compile(r"""['"`]([^'"`\s]+)['"`]|(?<=-l)(\w+)""")


class Findings:
    def __init__(self, mirror: Mirror, places: Places) -> None:
        self._mirror = mirror
        self._places = places

    def of_script(self, run: ScriptRun) -> Iterator[Finding]:
        script = self._places.on_disk(run.target.script, 1)
        if run.error:
            frames = (self.place(Path(file), line) for file, line in reversed(run.frames))
            place = next(filter(None, frames), script)
            cause = run.error
            if run.target.recipe.runs_cmake:
                # The installer indents what the script prints.
                log = re.sub(r"(?m)^ +(?=\S)(?!from )", "", run.log)
                cause = "\n".join([*_CMAKE_ERROR.findall(log)[:1], cause])
                copy = self._mirror.copy_of(run.target.script)
                whole = BuildRun(run.folder, "", str(copy), "/", "failed", (), {}, is_module=True)
                yield from self._compiler_errors(whole, log)
            yield self.explained("verify-script", place, "the build script failed", cause)
        elif run.failed:
            missing = ", ".join(f"`{name}`" for name in run.skipped) if run.requested else ""
            outcome = f"did not build {missing}" if missing else "built no extension"
            yield self.finding("verify-script", script, f"the script ran, and {outcome}")

    def of_build(self, build: BuildRun) -> Iterator[Finding]:
        script = self._in_script(build, build.name.rpartition(".")[2])
        if not build.compiled:
            errors = list(self._compiler_errors(build, f"{build.log}\n{build.error}"))
            yield from errors
            if not errors:
                cause = build.error or "the build ended without a binary"
                cause = "\n".join([cause, *build.log.splitlines()[-_MAX_DETAIL_LINES:]])
                yield self.explained("verify-build", script, f"`{build.name}` did not build", cause)
        elif build.symbols:
            users = {s: output_of("nm", "-u", Path(build.cwd, o)) for s, o in build.objects.items()}
            yield from (self._undefined(build, name, users, script) for name in build.symbols)
        elif not build.imported:
            title = f"`{build.name}` does not import"
            yield self.explained("verify-import", script, title, build.error)

    def of_left_out(self, run: ScriptRun) -> Iterator[Finding]:
        if names := run.left_out:
            place = self._spelling(run.target.script, names[0], names[0].rpartition(".")[2])
            listed = first_few([f"`{name}`" for name in names], _MAX_NAMED)
            yield self.finding("verify-extension-skipped", place, f"the script left out {listed}")

    def of_unbuilt_cuda(self, path: Path) -> Finding:
        place = self._places.on_disk(path, 1)
        return self.finding("verify-cuda-skipped", place, "no build script compiled this file")

    def _compiler_errors(self, build: BuildRun, log: str) -> Iterator[Finding]:
        # After its first error on a line, a compiler mostly reports the consequences.
        distinct: dict[tuple[str, int, str], Finding] = {}
        for error in errors_in(log, build.sources):
            finding = self._compiler_error(build, error)
            key = (finding.path, finding.line, "" if error.spots else finding.message)
            distinct.setdefault(key, finding)
        totals = Counter(finding.path for finding in distinct.values())
        seen: Counter[str] = Counter()
        for finding in distinct.values():
            seen[finding.path] += 1
            more = totals[finding.path] - _MAX_ERRORS_PER_FILE
            if seen[finding.path] == _MAX_ERRORS_PER_FILE and more > 0:
                note = Related(finding.path, finding.line, f"{more} more follow in this file")
                yield replace(finding, related=(*finding.related, note))
            elif seen[finding.path] <= _MAX_ERRORS_PER_FILE:
                yield finding

    def _compiler_error(self, build: BuildRun, error: CompilerError) -> Finding:
        quoted = _QUOTED.search(error.message)
        word = (quoted[1] or quoted[2]) if quoted else ""
        origin = tuple(map(self._origin, error.spots[:1]))
        for spot in error.spots:
            if place := self.place(Path(build.cwd, spot.file), spot.line, spot.column, word):
                related = () if spot is error.spots[0] else origin
                line = self._built_line(Path(build.cwd, spot.file), spot.line)
                known = explanation(error.message, line)
                return self.finding(
                    "verify-compile", place, error.message, related=related, details=known
                )
        place = self._in_script(build, word, build.name.rpartition(".")[2])
        known = explanation(error.message)
        return self.finding("verify-build", place, error.message, related=origin, details=known)

    def _built_line(self, copy: Path, line: int) -> str:
        """Not the one on disk, whose old names the port may have replaced."""
        path = self._users_file(copy)
        return "".join(self._places.migrated_lines(path)[line - 1 : line]) if path else ""

    def _origin(self, spot: Spot) -> Related:
        return Related(self._plain(spot.file), spot.line, "the compiler reports it here")

    def _undefined(
        self, build: BuildRun, symbol: str, users: dict[str, str], script: Excerpt
    ) -> Finding:
        readable = output_of("c++filt", symbol).strip() or symbol
        word = name_in_symbol(readable).rpartition("::")[2] or symbol
        sources = [Path(source) for source, listing in users.items() if symbol in listing.split()]
        headers = (path for source in sources for path in sorted(source.parent.rglob("*.*h*")))
        place = self._mention(sources, word) or self._mention(headers, word)
        place = place or next(filter(None, (self.place(source, 1) for source in sources)), script)
        message = f"`{build.name}` does not import: undefined symbol `{readable}`"
        known = explanation(f"undefined symbol: {symbol}")
        return self.finding("verify-undefined-symbol", place, message, details=known)

    def _mention(self, copies: Iterable[Path], word: str) -> Excerpt | None:
        """A use if there is one, which unlike a declaration tends to be indented."""
        pattern = re.compile(rf"(?!\s*(\*|/\*|#include))((?!//).)*?\b{re.escape(word)}\b")
        for path in filter(None, map(self._users_file, copies)):
            lines = self._places.migrated_lines(path)
            found = [n for n, line in enumerate(lines, 1) if word in line and pattern.match(line)]
            if found:
                used = next((n for n in found if lines[n - 1][0].isspace()), found[-1])
                return self._places.on_disk(path, used, word=word)
        return None

    def _in_script(self, build: BuildRun, *words: str) -> Excerpt:
        script = self._mirror.original_of(Path(build.script))
        assert script is not None
        return self._spelling(script, *words)

    def _spelling(self, script: Path, *words: str) -> Excerpt:
        """The first line that spells one of the words in a string."""
        lines = self._places.migrated_lines(script)
        for word in filter(None, words):
            pattern = re.compile(rf"""[^#]*['"][^'"]*{re.escape(word)}\b""")
            for number, line in enumerate(lines, 1):
                if pattern.match(line):
                    return self._places.on_disk(script, number, word=word)
        return self._places.on_disk(script, 1)

    def _users_file(self, copy: Path) -> Path | None:
        path = self._mirror.original_of(copy)
        return path if path and self._places.exists(path) else None

    def place(self, copy: Path, line: int, column: int = 0, word: str = "") -> Excerpt | None:
        path = self._users_file(copy)
        return self._places.on_disk(path, line, column, word) if path else None

    def _plain(self, text: str) -> str:
        return text.replace(str(self._mirror.root).rstrip("/"), "")

    def explained(self, rule: str, place: Excerpt, title: str, cause: str) -> Finding:
        first, *rest = cause.strip().splitlines() or ["no reason was given"]
        details = [line[:200] for line in rest if line.strip()][:_MAX_DETAIL_LINES]
        return self.finding(rule, place, f"{title}: {first}", details=details)

    def finding(
        self,
        name: str,
        place: Excerpt,
        message: str,
        *,
        related: tuple[Related, ...] = (),
        details: Iterable[str] = (),
    ) -> Finding:
        rule = load_catalogue().named(name)
        return Finding(
            rule.name,
            rule.severity,
            place.path,
            place.line,
            place.column,
            place.line,
            place.end_column,
            message=self._plain(message),
            help=self._plain("\n".join([rule.help, *details])),
            fix=None,
            applied=False,
            related=related,
            source_line=place.text,
        )
