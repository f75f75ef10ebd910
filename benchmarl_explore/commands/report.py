"""``benchmarl report``: tables, figures and a page from run folders."""

import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarl_explore import analysis
from benchmarl_explore.errors import require


def main(
    paths: Sequence[Path],
    style: str,
    out: Path | None,
    baseline: str | None,
    last: int,
    threshold: float,
    return_threshold: float | None,
    by_return: bool,
) -> None:
    """Print the tables. Notes on the runs go to standard error."""
    require(last > 0, "--last", last, "positive")
    require(0 < threshold <= 1, "--threshold", threshold, "a success rate above 0, up to 1")
    runs = analysis.load_runs(*paths, warn=False)
    if by_return:
        runs["success"] = float("nan")
    tables = [analysis.task_table(runs, last, threshold, return_threshold)]
    tables.append(analysis.overall_table(runs, last, baseline))
    notes = runs.attrs["notes"] + tables[1].attrs["notes"]
    # A CSV file holds one table. The other is in --out.
    shown = tables[:1] if style == "csv" or tables[1].empty else tables
    print("\n".join(analysis.format_table(table, style) for table in shown), end="")
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
    if out is not None:
        print(
            f"Wrote {analysis.write_report(runs, tables[0], tables[1], notes, out)}",
            file=sys.stderr,
        )
