"""The report: one HTML file that needs nothing else."""

import json
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from decodelab.reporting import sections
from decodelab.reporting.sections import Result
from decodelab.results.panels.checks import diagnosis_panels

_MOST_SETS, _MOST_TABLE_BYTES = 12, 2**20

_TEMPLATES = Environment(
    loader=PackageLoader("decodelab.reporting", ""), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_TEMPLATES.filters |= {
    "base64": lambda content: b64encode(content).decode(),
    "kind": lambda item: type(item).__name__,
    "plain": lambda figure: json.loads(figure.to_json()),
}


@dataclass(frozen=True)
class OtherAnalysis:
    name: str
    date: datetime
    outcome: str


@dataclass(frozen=True)
class Context:
    """What a result folder does not know of itself."""

    title: str
    byline: str
    others: Sequence[OtherAnalysis]
    where_others_are: str
    notes: str = ""


def report_html(result: Result, context: Context) -> str:
    summary, first = result.summary, result.summary.sets[0]
    facts, hashes = sections.provenance_tables(result)
    tables = (result.folder / name for name in summary.files if name.endswith(".tsv") and "/" not in name)
    has_doubts = any(each.severity == "warning" for each in summary.findings)
    return _TEMPLATES.get_template("report.html.jinja").render(
        summary=summary,
        context=context,
        sets=[(shown, list(sections.items_of_set(result, shown))) for shown in summary.sets[:_MOST_SETS]],
        design=list(sections.design_items(result)),
        diagnosis=list(diagnosis_panels(result.folder, summary, first)) if has_doubts else [],
        facts=facts,
        hashes=hashes,
        settings=sections.settings_text(result),
        tables={path.name: path.read_bytes() for path in tables if path.stat().st_size <= _MOST_TABLE_BYTES},
        most_regions=sections.MOST_REGIONS_IN_DETAIL,
        today=datetime.now(UTC),
        plotly=get_plotlyjs(),
    )
