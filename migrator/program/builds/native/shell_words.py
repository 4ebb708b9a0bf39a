"""What the words of a shell command expand to, and what its tests give."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase

from migrator.program.builds.native.evaluation import BREAK, UNKNOWN, Evaluation
from migrator.program.builds.toolkit import COMPARISONS, toolkit_test
from migrator.syntax.native import shell

ANY = "any>"
"""Among the variables once something unread may have set any of them."""
_NAME = re.compile(r"\$([A-Za-z_]\w*|[\d@*#?$!'])")
_BRACES = re.compile(r"([\w./*-]*)\{([\w./*-]*,[\w./*,-]*)\}([\w./*-]*)")
_PARAMETER = re.compile(r"(\w+)(?:\[([@*]|\d+)\])?(?:(:?[-=?]|##?|%%?)(.*))?", re.DOTALL)


class Expander:
    def __init__(
        self, evaluation: Evaluation, variables: dict[str, str], output: Callable[[str], str]
    ) -> None:
        self._evaluation, self._variables, self._output = evaluation, variables, output

    def expanded(self, text: str, *, splits: bool = True, is_quoted: bool = False) -> str:
        if splits and (braces := _BRACES.fullmatch(text)):
            before, items, after = braces.groups()
            return BREAK.join(self.expanded(before + item + after) for item in items.split(","))
        if not is_quoted and re.match(r"""~|[<>]\(|[^"'$]*\{[^{}]*(,|\.\.)""", text):
            return self._evaluation.unknown(text)
        value, start = "", 0
        while start < len(text):
            name = _NAME.match(text, start)
            is_plain = is_quoted and text[start] in "'("
            end = name.end() if name else start + 1 if is_plain else shell.part_end(text, start)
            part, start = text[start:end], end
            if is_plain or len(part) == 1 or part[0] == "(":
                value += part
            elif part[0] == "\\":
                value += part if is_quoted and part[1] not in '$`"\\\n' else part[1].strip("\n")
            elif part[0] == "'":
                value += part[1:-1]
            elif part[0] == '"':
                value += self.expanded(part[1:-1], splits=False, is_quoted=True)
            else:
                if name or part.startswith("${"):
                    found = self._parameter(name[1] if name else part[2:-1])
                else:
                    found = self._output(part[1:-1].removeprefix("(" * (part[0] == "$")))
                value += re.sub(r"\s", BREAK, found) if splits else found
        return self._evaluation.step(value)

    def _parameter(self, text: str) -> str:
        parameter, variables = _PARAMETER.fullmatch(text), self._variables
        if parameter is None:
            return self._evaluation.unknown(text)
        name, index, operator, operand = parameter.groups("")
        operand = self.expanded(operand, splits=False)
        takes_default = operator[-1:] in ("-", "=") and name.isidentifier()
        if name not in variables and not (takes_default and not variables.get(ANY)):
            key = f"{name}>"
            variables[key] = variables.get(key) or self._evaluation.unknown(f"${name}")
            return variables[key]
        items = variables.get(name, "").split(BREAK)
        value = {"@": BREAK, "*": " "}.get(index, "").join(
            items if index in ("@", "*") else items[int(index or 0) :][:1]
        )
        is_unset = name not in variables or (operator[:1] == ":" and not value)
        if operator[-1:] in ("-", "=") and is_unset:
            variables.update({name: operand} if "=" in operator else {})
            return operand
        if operator[-1:] in ("", "?"):
            return value
        if mark := UNKNOWN.search(value + operand * (operator[0] in "#%")):
            cause = self._evaluation.unknowns[mark[0]]
            return self._evaluation.unknown(cause.text, cause._replace(options=()))
        return _trimmed(value, operator, operand) if operator[0] in "#%" else value


def negated(answer: bool | None) -> bool | None:
    return None if answer is None else not answer


def passes(words: list[str], text: str) -> bool | None:
    if UNKNOWN.search("".join(words)):
        return toolkit_test(text)
    match words:
        case ["!", *rest] if rest:
            return negated(passes(rest, ""))
        case [] | [_] | ["-n", _]:
            return bool(words and words[-1])
        case ["-z", word]:
            return not word
        case [left, "=" | "==" | "!=" as operator, right] if not re.search(r"[*?[]", right):
            return (left == right) != (operator == "!=")
        case [left, operator, right] if operator[:1] == "-" and operator in COMPARISONS:
            if left.isdecimal() and right.isdecimal():
                return bool(COMPARISONS[operator](float(left), float(right)))
    return None


def _trimmed(value: str, operator: str, pattern: str) -> str:
    """`${value#pattern}` and its kin."""
    lengths = range(len(value) + 1)
    for length in reversed(lengths) if len(operator) == 2 else lengths:
        cut = length if operator[0] == "#" else len(value) - length
        gone, rest = (value[:cut], value[cut:])[:: 1 if operator[0] == "#" else -1]
        if fnmatchcase(gone, pattern):
            return rest
    return value
