"""What can be known to be wrong with a check before any page is fetched."""

from store.definition import Check
from triggers.looking.markup import is_selector
from triggers.looking.results import BadCheck
from triggers.looking.searching import for_pages, sought
from triggers.looking.texts import quoted
from triggers.patterns import BadPattern, compiled


def validate(check: Check) -> None:
    if check.kind in ("matches", "lacks_matching"):
        try:
            # As written first, so that an error quotes the user's own words.
            for pattern in (check.phrase, for_pages(check.phrase), for_pages(check.phrase, in_json=True)):
                compiled(pattern)
        except BadPattern as error:
            raise BadCheck(str(error), check.kind) from None
    elif check.kind in ("contains", "lacks") and not sought(check.phrase).strip():
        raise BadCheck("The phrase has no visible characters.", check.kind)
    if check.select:
        _validate_select(check.select.strip())


def _validate_select(select: str) -> None:
    if is_selector(select):
        return
    from triggers.looking import paths

    path = paths.as_path(select)
    if path is None:
        xpath = " XPath is not supported." if select.startswith(("/", "(/", "./")) else ""
        raise BadCheck(
            f"{quoted(select)} is neither a CSS selector, such as #price, nor a JSONPath, such as $.price.{xpath}",
            "select",
        )
    paths.compiled_path(path)
