"""Commands that install the extension in a way that setuptools or pip has given up."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from migrator.checks.builds.native_scope import is_left_alone
from migrator.checks.builds.steps import Step, steps
from migrator.core.fixes import Edit, Fix, Match, Span, Unfixable
from migrator.core.grouping import group_by
from migrator.program.builds import packages
from migrator.program.builds.installing import ON_THE_PATH, PIP_FLAGS, How, passed_on, recipes
from migrator.program.builds.model import BuildModel, build_of
from migrator.program.builds.native.evaluation import UNKNOWN, Word
from migrator.program.builds.switches import own_options
from migrator.program.project import Project
from migrator.rule.site import ScriptFile
from migrator.syntax.scripts import Language

_RULES = {"develop": "setup-py-develop", "install": "setup-py-install"}
_MESSAGES = {
    "develop": "`setup.py develop` now builds in an isolated environment, which has no PyTorch",
    "install": "`setup.py install` is deprecated, and no longer installs requirements",
    "pip": "pip builds in an isolated environment, which has no PyTorch",
}
_PIP = re.compile(r"(?i)(.*\W)?pip[\d.]*\W*")
_PYTHON = re.compile(rf"(.*/)?python[\d.]*|.*{UNKNOWN.pattern}.*")
_IMPLIED = ("build", "build_ext", "build_py", "--force", "-f")
_SHARED = ("--user", "--no-deps", "-q", "--quiet", "-v", "--verbose")
_SHARED_WITH_VALUE = ("--prefix", "--root")
_PIP_WITH_VALUE = (
    *_SHARED_WITH_VALUE,
    *("-i", "--index-url", "--extra-index-url", "-f", "--find-links", "-t", "--target"),
    *("-C", "--config-settings", "-c", "--constraint", "--cache-dir", "--trusted-host"),
    *("--python", "--global-option"),
)


def mend(file: ScriptFile) -> Iterator[Match]:
    if file.script.language is not Language.PYTHON and is_left_alone(file):
        return
    found = (step for step in steps(file.project, file.script) if step.words)
    # A loop runs one line in several folders.
    for turns in group_by(found, lambda step: tuple(word.span for word in step.words)).values():
        yield from _through_setup(file.project, turns)
        yield from _through_pip(file.project, turns)


def _through_setup(project: Project, turns: Sequence[Step]) -> Iterator[Match]:
    step, texts = turns[0], [word.text for word in turns[0].words]
    at = next((i for i, text in enumerate(texts) if text.rpartition("/")[2] == "setup.py"), None)
    if at is None or (at and not _PYTHON.fullmatch(texts[0])):
        return
    verb = next((text for text in _RULES if text in texts[at:]), None)
    if verb is None or not {"--uninstall", "-u", "--help"}.isdisjoint(texts[at:]):
        return
    builds = [b for turn in turns for b in _builds(project, turn, turn.words[at].text)]
    if builds and not (verb == "install" and any(map(packages.holds_several, builds))):
        span = Span(step.words[at].span.start, step.words[-1].span.end)
        try:
            new = step.separator.join(_as_pip(project, step, at, verb, builds))
            fix, advice = Fix((Edit(step.script.path, *span, new),)), ""
        except Unfixable as obstacle:
            fix, advice = None, str(obstacle)
        yield Match(step.script.path, span, _MESSAGES[verb], fix, advice, rule=_RULES[verb])


def _as_pip(
    project: Project, step: Step, at: int, verb: str, builds: Sequence[BuildModel]
) -> list[str]:
    """The words from `setup.py` on, as the script is to spell them."""
    editable = ["-e"] * (verb == "develop")
    by_hand = f"Write `python -m pip install {' '.join([*PIP_FLAGS, *editable])} .` instead"
    if any(map(packages.holds_several, builds)):
        raise Unfixable(
            "pip refuses a script that calls `setup` twice. "
            "Write `python setup.py build_ext --inplace install` instead."
        )
    script, *given = step.words[at:]
    pairs = pairwise(step.words[max(at - 1, 0) :])
    gaps = (step.script.text[first.span.end : second.span.start] for first, second in pairs)
    if any(not re.fullmatch(r"[\s\\,]+", gap) for gap in gaps):
        raise Unfixable(f"{by_hand}.")
    if any(verb in packages.own_commands(build) for build in builds):
        raise Unfixable(f"{by_hand}, and see that what its own `{verb}` command does is done.")
    own = {option for build in builds for option in own_options(build)}
    kept = []
    for before, word in zip([script, *given], given, strict=False):
        name, is_plain = word.text.partition("=")[0], step.is_plain(word)
        if word.text in _SHARED or {name, before.text} & set(_SHARED_WITH_VALUE):
            kept.append(step.source(word))
        elif is_plain and name in own and re.fullmatch(r"[\w=,./-]+", word.text):
            kept += map(step.spelled, passed_on([word.text]))
        elif not is_plain or word.text not in (
            verb,
            *_IMPLIED,
            *["--inplace", "-i"] * len(editable),
        ):
            raise Unfixable(f"{by_hand}, with pip's own form of `{step.source(word)}`.")
    flags = list(PIP_FLAGS)
    is_pinned = any(packages.pins_requirements(project.files, build) for build in builds)
    if is_pinned and "--no-deps" not in (word.text for word in given):
        flags.append("--no-deps")
    if editable and not all(packages.maps_all(project.files, build) for build in builds):
        flags.append(ON_THE_PATH)
    start = map(step.spelled, [*["python"] * (at == 0), "-m", "pip", "install", *flags])
    return [*start, *kept, *map(step.spelled, editable), _folder(step, script, by_hand)]


def _folder(step: Step, script: Word, by_hand: str) -> str:
    found = re.fullmatch(r"""(["']?)(?:(.*)/)?setup\.py(["']?)""", step.source(script))
    if not found:
        raise Unfixable(f"{by_hand}.")
    folder = found[2] or "."
    # pip takes a bare name for a package on PyPI.
    is_bare = "/" not in script.text.removesuffix("/setup.py") and folder not in (".", "..")
    return f"{found[1]}{folder}{'/' * is_bare}{found[3]}"


def _through_pip(project: Project, turns: Sequence[Step]) -> Iterator[Match]:
    step, texts = turns[0], [word.text for word in turns[0].words]
    at = texts.index("install") if "install" in texts else 0
    runners = [word.text if step.is_plain(word) else step.source(word) for word in step.words[:at]]
    if not any(map(_PIP.fullmatch, runners)) or PIP_FLAGS[0] in texts or texts[0] == "echo":
        return
    if re.search(r"BUILD_ISOLATION=", step.script.text):
        return
    wanted = [
        index
        for index, text in enumerate(texts[at + 1 :], at + 1)
        if text[:1] != "-" and texts[index - 1] not in _PIP_WITH_VALUE
    ]
    ours = [index for index in wanted if any(_is_isolated(project, turn, index) for turn in turns)]
    if not ours:
        return
    install, path = step.words[at], step.script.path
    is_editable = not {"-e", "--editable"}.isdisjoint(texts)
    needs_backend = is_editable and texts[0] != "uv" and PIP_FLAGS[1] not in texts
    added = "".join(step.separator + step.spelled(flag) for flag in PIP_FLAGS[: 1 + needs_backend])
    edits, advice = [Edit(path, install.span.end, install.span.end, added)], ""
    for word in step.words:
        # pip 25.3 dropped the option, and setuptools takes it as a setting.
        if word.text.startswith("--global-option") and step.is_plain(word):
            start = word.span.start + step.source(word).index("--")
            edits.append(Edit(path, start, start, "--config-settings="))
        if re.fullmatch(r"--(install|build)-option.*|--global-option|--no-use-pep517", word.text):
            advice = f"Add `{PIP_FLAGS[0]}`. pip no longer has `{word.text.partition('=')[0]}`."
    if ours != wanted or not step.is_plain(install):
        advice = f"Install the extension with a command of its own, which has `{PIP_FLAGS[0]}`."
    span = Span(install.span.start, step.words[-1].span.end)
    fix = None if advice else Fix(tuple(edits))
    yield Match(path, span, _MESSAGES["pip"], fix, advice, rule="isolated-pip-install")


def _is_isolated(project: Project, step: Step, index: int) -> bool:
    folder = re.sub(r"\[[\w,-]*\]\Z", "", step.words[index].text)
    is_folder = not UNKNOWN.search(folder) and ("/" in folder or folder in (".", ".."))
    is_folder |= step.words[index - 1].text in ("-e", "--editable") and not UNKNOWN.search(folder)
    builds = _builds(project, step, f"{folder}/setup.py") if is_folder else []
    return any(not packages.fetches_torch(project.files, build) for build in builds)


def _builds(project: Project, step: Step, spelled: str) -> list[BuildModel]:
    """The project's own setup.py files that this may name, and that need PyTorch to run."""
    here = step.script.path.parent
    path = Path(os.path.normpath(Path(step.folder, spelled)))
    if UNKNOWN.search(str(path)):
        candidates = [p for p in project.scripts if p.name == "setup.py" and here in p.parents]
    elif path.is_relative_to(here):
        # A script in scripts/ is often run from the top.
        tries = (folder / path.relative_to(here) for folder in (here, *here.parents))
        candidates = list(filter(project.scripts.__contains__, tries))[:1]
    else:
        candidates = [path] if path in project.scripts else []
    return [
        build
        for script in map(project.scripts.__getitem__, candidates)
        for recipe in recipes(project, project.extension(script))
        if recipe.script == script.path
        if (build := build_of(project.files, script)) and packages.imports_torch(build)
        if recipe.how is How.PIP or packages.holds_several(build)
    ]
