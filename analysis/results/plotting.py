"""`Result.plot`: choosing the part of a result that the user means, and handing it to a section's plot."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...core.errors import InputError
from ...core.labels import code, listed
from ..families import family_named
from ..report.figures.frame import WIDTH, NotebookFigure, mark_simulated
from ..report.fit_tables import FitTables
from ..report.section import Section, sections_by_plot

FIRST_VERSION_WITH_RATINGS = 5


@dataclass(frozen=True)
class _Panel:
    """A part of the result that has the figure."""

    level: str
    title: str
    tables: FitTables
    figure: Figure  # of this part alone


def draw(
    result: FitTables, kind: str, participant: str | int | None, family: str | None, level: str | None, ax: Axes | None
) -> Figure:
    """Return the figure that `Result.plot` describes, with the same arguments."""
    sections = sections_by_plot()
    if kind not in sections:
        raise InputError(f"There is no plot {kind!r}. The kinds are: {', '.join(sections)}.")
    section = sections[kind]
    plot = section.plots[kind]
    if participant is not None and not plot.for_one_person:
        personal = [name for name, owner in sections.items() if owner.plots[name].for_one_person]
        raise InputError(f"The plot {kind!r} is of the group. For one participant, choose from: {', '.join(personal)}.")
    if family is not None and family not in result.families:
        fitted = ", ".join(result.families) or "none"
        raise InputError(f"This result has no family {family!r}. The families that were fitted are: {fitted}.")
    person = None if participant is None else _id_of(result, participant)

    panels = []
    for title, tables in _levels(result, section, level):
        panel = _panel(section, kind, title, tables, person, family)
        if panel is not None:
            panels.append(panel)
    if not panels:
        raise InputError(_why_not(result, kind, person))
    figure = _assembled(section, kind, panels, ax)
    if result.provenance["simulated"]:
        mark_simulated(figure)
    return figure


def _id_of(result: FitTables, participant: str | int) -> str:
    """The ID as the tables spell it. The number 7 finds "007", unless another ID is 7 too."""
    people = result.participants["participant"].unique().tolist()
    if str(participant) in people:
        return str(participant)
    alike = [person for person in people if code(person) == code(participant)]
    if len(alike) != 1:
        raise InputError(f"There is no participant {participant!r}. The IDs are: {listed(people, 30)}.")
    return alike[0]


def _levels(result: FitTables, section: Section, level: str | None) -> list[tuple[str, FitTables]]:
    """The levels of `by` to draw, each with its title."""
    if level is None:
        return [("", result)] if section.scope == "result" else list(result.levels())
    if not result.factors:
        raise InputError("This result has no levels, as it was fitted without `by`. Leave out `level`.")
    levels = list(result.levels())
    for (title, tables), labels in zip(levels, result.level_labels, strict=True):
        if code(level) in (code(title), code(", ".join(labels))):
            return [(title, tables)]
    raise InputError(f"There is no level {level!r}. The levels are: {_quoted([title for title, _ in levels])}.")


def _panel(
    section: Section, kind: str, level: str, tables: FitTables, person: str | None, family: str | None
) -> _Panel | None:
    """Draw one level, or return None if it has nothing to show."""
    titles = [level] if level else []
    if person is not None:
        if person not in set(tables.participants["participant"]):
            return None
        tables = tables.of_participant(person)
        titles.insert(0, f"Participant {person}")
    families = [family]
    if family is None and section.scope == "family":
        families = tables.families

    for name in families:
        own = tables if name is None else tables.of_family(name)
        figure = section.plots[kind].draw(own, None) if section.has_its_tables(own) else None
        if figure is None:
            continue
        title = ", ".join(titles)
        if name is not None and len(tables.families) > 1:
            title = ". ".join(filter(None, [title, family_named(name, tables.provenance).title]))
        return _Panel(level, title, own, figure)
    return None


def _assembled(section: Section, kind: str, panels: Sequence[_Panel], ax: Axes | None) -> Figure:
    """One figure: the only panel's own, the user's, or a new one with the panels one under another."""
    first = panels[0]
    if len(panels) == 1 and ax is None:
        if first.title:
            # The margins were set without a title, so the plot moves down to make room for one.
            _make_room_above(first.figure, inches=0.3)
            first.figure.suptitle(first.title, fontsize=11, y=0.99, parse_math=False)
        return first.figure
    if len(panels) > 1 and ax is not None:
        levels = _quoted([panel.level for panel in panels])
        raise InputError(f"One pair of axes can show one level. Give `level` as one of: {levels}.")

    all_axes = [ax]
    if ax is None:
        heights = [panel.figure.get_figheight() for panel in panels]
        stack = NotebookFigure((WIDTH, sum(heights)), layout="constrained")
        all_axes = list(stack.subplots(len(panels), height_ratios=heights))
    figure = None
    for panel, axes in zip(panels, all_axes, strict=True):
        assert axes is not None
        figure = section.plots[kind].draw(panel.tables, axes)
        if panel.title:
            axes.set_title(panel.title, fontsize=11, pad=20, parse_math=False)  # above any names of conditions
    assert figure is not None
    return figure


def _make_room_above(figure: Figure, inches: float) -> None:
    height = figure.get_figheight()
    figure.set_figheight(height + inches)
    shrink = height / (height + inches)
    for axes in figure.axes:
        left, bottom, width, own_height = axes.get_position().bounds
        axes.set_position((left, bottom * shrink, width, own_height * shrink))


def _why_not(result: FitTables, kind: str, person: str | None) -> str:
    """Say why a result has no such figure, as far as that is known, and which figures it has."""
    sentences = [f"This result has nothing for the plot {kind!r}{'' if person is None else f' of {person}'}."]
    if person in result.provenance["excluded"]:
        sentences.append(f"They were excluded: {result.provenance['excluded'][person]}.")
    elif person is not None:
        fits = result.of_participant(person).fits
        for reason in fits.loc[fits["aic"].isna(), "note"].unique():
            sentences.append(f"No model was fitted to them: {reason}.")
    if kind == "fit" and result.provenance["version"] < FIRST_VERSION_WITH_RATINGS:
        version = result.provenance["software"]["howsure"]
        sentences.append(f"howsure {version}, which saved it, did not keep each person's ratings. Fit the data again.")
    available = []
    for other, section in sections_by_plot().items():
        if person is not None and not section.plots[other].for_one_person:
            continue
        if any(_panel(section, other, title, tables, person, None) for title, tables in _levels(result, section, None)):
            available.append(other)
    if available:
        sentences.append(f"It can draw: {', '.join(available)}.")
    return " ".join(sentences)


def _quoted(titles: Sequence[str]) -> str:
    return ", ".join(map(repr, titles))
