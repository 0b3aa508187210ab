"""A section of the report: are the people who are more accurate also the ones who are surer?

howsure --plugin my_section.py fit trials.csv --out results
"""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from howsure.analysis.report import FitTables, Plot, Section, frame, register_section

MIN_PEOPLE = 3  # any two points lie on a line

# A template only lays out what it is given. Whatever is put into it is escaped.
TEMPLATE = """
<h2>Accuracy and confidence across people</h2>
<p>Over {{ n_people }} participants, their rank correlation is {{ correlation | number(2) }}.</p>
{{ figure("across_people") }}
"""


def summarise(result: FitTables) -> dict[str, float] | None:
    """Work out what the template shows. None leaves the section out."""
    people = result.participants[result.participants["in_group"]]
    if len(people) < MIN_PEOPLE:
        return None
    correlation = people["accuracy"].corr(people["mean_confidence"], method="spearman")
    return {"n_people": len(people), "correlation": correlation}


def draw(result: FitTables, ax: Axes | None) -> Figure:
    """Draw a point for each person. `ax` is None, unless a user has called `result.plot("across_people", ax=...)`."""
    people = result.participants[result.participants["in_group"]]
    figure, axes = frame(ax=ax)
    axes.plot(people["accuracy"], people["mean_confidence"], "o")
    axes.set(xlabel="Accuracy", ylabel="Mean confidence")
    return figure


register_section(
    Section(
        name="across_people",
        tables=["participants"],
        values=summarise,
        plots={"across_people": Plot(draw, "Each participant's mean confidence against their accuracy")},
        template=TEMPLATE,
    )
)
