"""The grammar of schedules: clauses in any order. What they mean together is decided elsewhere."""

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from triggers.timetable.refusal import Unreadable
from triggers.timetable.tokens import EXAMPLES, Word, cut

if TYPE_CHECKING:
    from lark import Lark

# Where a word could continue a clause or begin the next, it continues: LALR shifts.
_GRAMMAR = """
start: _clauses
_clauses: _clause | _clauses _clause | _clauses _COMMA _clause | _clauses _ONLY
_clause: interval | period | count | weekdays | exception | dates | months | of_month
       | times | window | beginning | marks | part | two_ways

interval: EVERY (OTHER | ORDINAL)? DURATION | HOURLY
period: _OF? EVERY (NUMBER | OTHER)? _unit | _OF? EVERY ORDINAL UNIT | _ON? ALTERNATE _unit | ADVERB
count: COUNT | COUNT _PER (_unit | DURATION)
two_ways: TWO_WAYS
_unit: DAY | UNIT

weekdays: _weekday_lead? _day_list | _BETWEEN between_days
_weekday_lead: _ON | _ON _THE | _FROM | _ON? EVERY | EVERY OTHER | _ON? ALTERNATE
exception: _EXCEPT _ON? _day_list
_day_list: _day_group | _day_list _AND (_ON | EVERY)? _day_group
_day_group: _named_days | WORKDAYS | WEEKEND
_named_days: _named_day | _named_days _named_day
_named_day: WEEKDAY | day_range
day_range: WEEKDAY _TO WEEKDAY
between_days: WEEKDAY (_AND | _TO) WEEKDAY -> day_range

dates: (_ON | _ON _THE | _THE | _ON? EVERY)? _date_list | (_ON _THE? | _ON? DAY) _number_list | (_AT? _THE)? EDGE
_date_list: _date | _date_list _AND _ON? _THE? _date
_date: _position | _position (DAY | WEEKDAY | WORKDAYS)
_position: ORDINAL | LAST | date_range
date_range: ORDINAL _TO _THE? ORDINAL
_number_list: _number | _number_list _AND _number
_number: NUMBER | number_range
number_range: NUMBER _TO NUMBER -> date_range
of_month: OF_MONTH
months: (_IN | _OF) MONTH_NAME (_AND MONTH_NAME)*

times: _AT? time (_AND _AT? time)*
window: _FROM? time _TO time | _BETWEEN time (_AND | _TO) time
beginning: _FROM time
time: (TIME | NUMBER) IN_PART?
marks: (_AT | _FROM)? MARK (_AND _AT? MARK)*
part: EVERY? PART | IN_PART

%declare EVERY OTHER ALTERNATE ADVERB HOURLY TWO_WAYS COUNT DURATION NUMBER DAY UNIT
%declare WEEKDAY WORKDAYS WEEKEND ORDINAL LAST EDGE OF_MONTH MONTH_NAME TIME MARK PART IN_PART
%declare _PER _AT _ON _IN _OF _THE _ONLY _AND _COMMA _FROM _BETWEEN _TO _EXCEPT
"""


class Clause(NamedTuple):
    """A rule of the grammar, or one of its words, which has no parts."""

    kind: str
    text: str
    parts: tuple["Clause", ...] = ()

    def find(self, *kinds: str) -> list["Clause"]:
        return [part for part in self.parts if part.kind in kinds]


def parse(text: str) -> tuple[Clause, ...]:
    """The clauses of a tidied, lower-case text."""
    # Imported here, since a start with only cron to read need not pay for lark.
    from lark import Token, Tree, UnexpectedToken

    words = cut(text)

    def convert(node: Token | Tree[Token]) -> Clause:
        if isinstance(node, Token):
            return Clause(node.type, node.value)
        parts = tuple(convert(child) for child in node.children)
        return Clause(str(node.data), " ".join(part.text for part in parts), parts)

    parser = _parser().parse_interactive("")
    for index, word in enumerate(words):
        try:
            parser.feed_token(Token(word.kind, word.text))
        except UnexpectedToken:
            raise _misplaced(words, index) from None
    try:
        return convert(parser.feed_token(Token("$END", ""))).parts
    except UnexpectedToken:
        raise Unreadable(
            f'I don\'t understand "{text}": something is missing after "{words[-1].text}". Try {EXAMPLES}.'
        ) from None


def _misplaced(words: list[Word], index: int) -> Unreadable:
    place = f'after "{words[index - 1].text}"' if index else "at the start of a schedule"
    if index > 1 and words[index - 1].kind == "_AND" and words[index - 2].kind in ("TIME", "NUMBER"):
        advice = "All of a schedule's days share the same times; for different ones, make two schedules."
    else:
        advice = f"Try {EXAMPLES}."
    return Unreadable(f'I don\'t understand "{words[index].text}" {place}. {advice}')


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr", lexer="basic", maybe_placeholders=False)
