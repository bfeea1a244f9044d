"""The table's comparisons with other software, as bars on a logarithmic scale."""

from html import escape
from math import log10

from benchmarks.table import Row, figure

LABELS, DECADE, LINE = 400, 150, 32


def chart(rows: list[Row]) -> str:
    """Shows each row whose target is to beat a peer by a factor. A tick marks that target."""
    shown = [row for row in rows if row.theirs and (row.target or 0) > 1.9 and "worst" not in row.what]
    width, bottom = LABELS + int(2.6 * DECADE), LINE * (len(shown) + 1) + 8

    def x(ratio: float) -> float:
        return round(LABELS + DECADE * log10(max(ratio, 1)), 1)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + 24}"',
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LABELS}" y="18" font-weight="bold">Times as fast as the peer (the tick is the target)</text>',
    ]
    for ratio in (1, 10, 100):
        parts.append(f'<path d="M{x(ratio)} {LINE}V{bottom}" stroke="#ccc"/>')
        parts.append(f'<text x="{x(ratio)}" y="{bottom + 16}" text-anchor="middle">{ratio}x</text>')
    for number, row in enumerate(shown, 1):
        top = LINE * number + 6
        parts += [
            f'<text x="{LABELS - 8}" y="{top + 7}" text-anchor="end">{escape(row.what.replace("`", ""))}</text>',
            f'<text x="{LABELS - 8}" y="{top + 20}" text-anchor="end" fill="#777">against {escape(row.peer)}</text>',
            f'<rect x="{LABELS}" y="{top}" width="{x(row.ratio) - LABELS:.1f}" height="17" fill="#5b9bd5"/>',
            f'<path d="M{x(row.target)} {top - 1}v19" stroke="black" stroke-width="2"/>',
            f'<text x="{x(max(row.ratio, row.target)) + 6}" y="{top + 13}">{figure(row.ratio)}x</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
