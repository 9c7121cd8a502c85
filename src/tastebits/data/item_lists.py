"""A file of ids or titles, one to a line, such as a list of items to allow."""

from tastebits.data.files import expanded
from tastebits.data.readers.archives import reading
from tastebits.data.readers.text import pieces


def read_item_list(path: str) -> list[str]:
    """Return each line, as it stands and as a spreadsheet's one-column CSV would mean it."""
    with reading(path), expanded(path).open("rb") as stream:
        lines = [line.strip() for piece in pieces(path, stream, None, {}) for line in piece.lines()]
    quoted = (
        line[1:-1].replace('""', '"').strip() for line in lines if line[:1] == line[-1:] == '"'
    )
    return list(filter(None, [*lines, *quoted]))
