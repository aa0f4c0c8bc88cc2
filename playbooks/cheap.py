"""What a template or an expression may do in the service's own process. All else is left to a worker.

Fuel stops most runaways, but it misses some work: constants worked out while compiling, text that is counted only
once it is built, a value that holds one list many times over, and a few methods and tests. So these rules list what
fuel is known to bound.
"""

import re

from playbooks import syntax
from playbooks.syntax import Call, Piece, Token

NUMBER_ONLY = " ** 1 "
"""Only a number survives this, and it comes out the same."""

_MOST_TOKENS = 400
_MOST_TOKENS_IN_ALL = 3000
_MOST_VARIABLES = 32
_MOST_USES_OF_LISTS = 20
_STATEMENTS = frozenset((None, "if", "elif", "else", "endif", "for", "endfor", "set", "with", "endwith"))
_TESTS = frozenset((
    "boolean", "defined", "divisibleby", "endingwith", "eq", "equalto", "even", "false", "float", "ge", "greaterthan",
    "gt", "in", "int", "integer", "iterable", "le", "lessthan", "lt", "mapping", "ne", "none", "number", "odd",
    "sequence", "startingwith", "string", "true", "undefined", "==", "!=", "<", "<=", ">", ">=",
))  # fmt: skip

# Filters and methods, by name. Those that grow can return much more than they were given.
_GROWING = frozenset(("e", "escape", "indent", "join", "replace", "string", "truncate", "urlencode"))
_ONE_VALUE = _GROWING | {
    "abs", "attr", "bool", "capitalize", "count", "cycle", "d", "default", "filesizeformat", "find", "first", "float",
    "get", "int", "last", "length", "lower", "pluralize", "rfind", "round", "safe", "title", "upper",
}  # fmt: skip
_ANY_ARGUMENTS = _ONE_VALUE | {"items", "keys", "lines", "list", "reverse", "split", "splitlines", "values"}
_TRIMMING = ("trim", "strip", "lstrip", "rstrip")
_MAKE_NO_LIST = _ONE_VALUE | {*_TRIMMING, "endswith", "format", "max", "min", "startswith", "sum", "tojson"}
# These go over their arguments once for each item or character, so the arguments are constants of at most this length.
_LONGEST_ARGUMENTS = {
    **dict.fromkeys(_TRIMMING, 24),
    **dict.fromkeys(("dictsort", "map", "max", "min", "sort", "sum", "unique"), 100),
    **dict.fromkeys(("startswith", "endswith"), 200),
}
_CONSTANT = re.compile(r"""['"].*|[0-9]+|[-.,=()\[\]]|(?i:true|false|none)""", re.DOTALL)
_SMALL_RANGE = re.compile("-?[0-9]{1,3}(,-?[0-9]{1,3})*")
_SMALL_INDENT = re.compile("((indent=)?[0-4])?")
# A width of three digits, or one that could be hidden in an escape or taken from an argument.
_WIDE_FORMAT = re.compile(r"[0-9]{3}|[*\\]|\{[^}]*\{")


def allows(template: list[Piece]) -> bool:
    """Whether fuel bounds all that it can do, once it is `guarded`."""
    if sum(len(piece.tokens) for piece in template) > _MOST_TOKENS_IN_ALL:
        return False  # compiling it is work too
    return all(map(_allows_tag, template)) and _only_shows_built(template) and _seldom_reuses_lists(template)


def guarded(tokens: list[Token]) -> list[Token]:
    """With each `*` made to fail where it would repeat a list. So a failure is tried again, unguarded, in a worker."""
    ends = _factor_ends(tokens)
    result: list[Token] = []
    for end, token in enumerate(tokens, 1):
        result += (token, Token("", NUMBER_ONLY, token.depth, False)) if end in ends else (token,)
    return result


def _only_shows_built(template: list[Piece]) -> bool:
    """Indexing and comparing cost no more fuel for a huge value, so one that is built and named may only be shown."""
    building = [piece for piece in template if piece.statement in ("set", "with", "for") and _builds(piece.tokens)]
    built = {_name_set(piece) for piece in building}
    uses = (tokens for tokens in map(_operands, template) if len(tokens) > 1)
    return None not in built and not any(token.word in built for tokens in uses for token in tokens)


def _seldom_reuses_lists(template: list[Piece]) -> bool:
    """Fuel pays for making a list but not for each walk of it, so a named one is kept out of inner loops."""
    made_in: dict[str, int] = {}
    loops, uses = 0, 0
    for piece in template:
        uses_before, inside = uses, loops
        for token in _operands(piece):
            inside += piece.statement == "for" and token.word == "if"
            uses += token.word in made_in
            if inside > made_in.get(token.word, inside):
                return False
        if piece.statement in ("set", "with") and (uses > uses_before or _makes_list(piece)):
            if not (name := _name_set(piece)):
                return False
            made_in[name] = min(loops, made_in.get(name, loops))
        loops += (piece.statement == "for") - (piece.statement == "endfor")
    return uses <= _MOST_USES_OF_LISTS


def _makes_list(piece: Piece) -> bool:
    is_sliced = syntax.without_slices(piece.tokens) != piece.tokens
    return is_sliced or any(call.sort != "test" and call.name not in _MAKE_NO_LIST for call in syntax.calls(piece))


def _name_set(piece: Piece) -> str | None:
    return piece.tokens[1].text if piece.statement == "set" and syntax.words(piece.tokens[2:3]) == "= " else None


def _operands(piece: Piece) -> list[Token]:
    return piece.tokens[2 if _name_set(piece) else 1 if piece.statement else 0 :]


def _allows_tag(piece: Piece) -> bool:
    tokens = piece.tokens
    if piece.statement not in _STATEMENTS or len(tokens) > _MOST_TOKENS:
        return False
    if piece.statement == "set" and not any(token.text == "=" and not token.depth for token in tokens):
        return False  # it captures a block
    variables = [at for at in range(bool(piece.statement), len(tokens)) if syntax.is_variable(tokens, at)]
    if len(variables) > _MOST_VARIABLES:
        return False
    if any(tokens[at].text == "range" and syntax.words(tokens[at + 1 : at + 2]) != "( " for at in variables):
        return False  # it could be called by another name
    if any(token.text == "*" and tokens[at - 1].text in ("(", ",") for at, token in enumerate(tokens)):
        return False  # it spreads a list or a map into arguments
    if any(syntax.words(tokens[end : end + 1]) == "is " for end in _factor_ends(tokens)):
        return False  # the guard would become the subject of the test
    return all(_allows_call(call, tokens) for call in syntax.calls(piece))


def _allows_call(call: Call, tokens: list[Token]) -> bool:
    name, written = call.name, "".join(token.text for token in call.arguments)
    if call.sort == "test":
        return name in _TESTS
    if call.sort == "function":
        return name == "range" and bool(_SMALL_RANGE.fullmatch(written))
    if name == "tojson":
        return bool(_SMALL_INDENT.fullmatch(written))
    if name == "format":
        subject = tokens[max(call.at - 3, 0) : call.at - 1]
        is_one_string = [token.is_string for token in subject] in ([True], [False, True])
        return is_one_string and len(subject[-1].text) <= 100 and not _WIDE_FORMAT.search(subject[-1].text)
    if name in syntax.TEST_PLACES:
        return _allows_selecting(call)
    if name in _LONGEST_ARGUMENTS:
        is_short = len(written) <= _LONGEST_ARGUMENTS[name] and _are_constants(call.arguments)
        return is_short and (name != "map" or _allows_mapping(call))
    return name in _ANY_ARGUMENTS


def _are_constants(arguments: list[Token]) -> bool:
    return all(
        _CONSTANT.fullmatch(token.text) or syntax.words(arguments[at + 1 : at + 2]) == "= "
        for at, token in enumerate(arguments)
    )


def _allows_selecting(call: Call) -> bool:
    place = syntax.TEST_PLACES[call.name]
    names = call.leading_strings(place + 1)
    if names is None or len("".join(names)) > 100 or not _TESTS.issuperset(names[place:]):
        return False
    # These two turn their argument into text again for each item.
    return names[place:] not in (["startingwith"], ["endingwith"]) or call.leading_strings(place + 2) is not None


def _allows_mapping(call: Call) -> bool:
    if names := call.leading_strings(1):
        return names[0] in _ONE_VALUE or (names == ["trim"] and len(call.arguments) == 1)
    return bool(re.fullmatch(r"\w+ = [^,]*(, \w+ = [^,]*)*", syntax.words(call.arguments)))


def _builds(tokens: list[Token]) -> bool:
    """Whether its value can be much larger than anything in the event."""
    for at, token in enumerate(tokens):
        name = token.text.strip("'\"")  # `map` names its filter in a string
        is_applied = at > 0 and tokens[at - 1].text in ("|", ".", "(")
        if token.text in ("~", "+") or _repeats_text(tokens, at):
            return True
        if is_applied and (name in _GROWING or name in ("format", "tojson")):
            return True
    return _collects(tokens)


def _collects(tokens: list[Token]) -> bool:
    """Whether it spells out a list, a tuple or a map that has more than constants in it."""
    open_brackets: list[tuple[bool, set[str]]] = []
    for at, token in enumerate(tokens):
        if token.text in (")", "]", "}") and open_brackets:
            is_literal, held = open_brackets.pop()
            if is_literal and "value" in held and (token.text != ")" or "," in held):
                return True
        elif open_brackets:
            open_brackets[-1][1].add(token.text if token.is_constant else "value")
        if token.text in ("(", "[", "{"):
            open_brackets.append((not syntax.follows_value(tokens, at), set()))
    # As in `{% set pair = a, b %}`.
    top = [token.word for token in tokens if token.depth == 0]
    return "=" in top and "," in top[top.index("=") :]


def _repeats_text(tokens: list[Token], at: int) -> bool:
    """As in `'-' * n`, which is paid for before it is built."""
    return syntax.multiplies(tokens, at) and tokens[at - 1].is_string


def _factor_ends(tokens: list[Token]) -> set[int]:
    """Where the operand on each side of each `*` ends."""
    ends: set[int] = set()
    for at, token in enumerate(tokens):
        if syntax.multiplies(tokens, at) and not _repeats_text(tokens, at):
            beyond = (end for end in range(at + 2, len(tokens)) if not _continues(tokens, end, token.depth))
            ends |= {at, next(beyond, len(tokens))}
    return ends


def _continues(tokens: list[Token], at: int, depth: int) -> bool:
    """Whether that token still belongs to an operand that began before it."""
    token, previous = tokens[at], tokens[at - 1].text
    if token.depth != depth:
        return token.depth > depth
    in_exponent = token.text in ("+", "-") and bool(re.fullmatch("[0-9]+[eE]", previous))
    return in_exponent or token.text in (".", "|", "[", "]", "(", ")") or previous in (".", "|", "+", "-")
