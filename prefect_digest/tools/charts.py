"""`chart`: a table as a picture for the report."""

import math
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from prefect_digest.jobs.fields import as_list, folded
from prefect_digest.records import Exhibit
from prefect_digest.reports.plots.plot import Shape, in_words
from prefect_digest.reports.wording import Wording
from prefect_digest.tools.context import Context
from prefect_digest.tools.inputs import TakesTables
from prefect_digest.tools.output import Output
from prefect_digest.tools.tool import tool

MOST_SERIES = 8
_ROWS_KEPT = 50


class Chart(TakesTables):
    table: str | None = None
    """The step whose table to draw."""
    type: Annotated[Shape, BeforeValidator(folded)] | None = None
    """line, bar, stacked or pie. Left out: a line over time, otherwise bars."""
    x: str | None = None
    """The column of times or categories. Left out: the first of dates, or else of text."""
    y: Annotated[list[str], BeforeValidator(as_list), Field(max_length=MOST_SERIES)] = []
    """The columns of numbers, a series each. Left out: the largest amount and those of its size."""
    by: str | None = None
    """A column whose values each get a series."""
    combine: Annotated[Literal["sum", "mean", "min", "max", "count"], BeforeValidator(folded)] | None = None
    """How rows with the same x become one point. Left out: the mean of rates and prices, else the sum."""
    title: Annotated[str, Field(max_length=200)] | None = None
    """Its heading."""

    @model_validator(mode="after")
    def _drawable(self) -> Self:
        if self.by and len(self.y) > 1:
            raise ValueError("with 'by', give one 'y': each value of 'by' is already a series")
        if self.type == "pie" and (self.by or len(self.y) > 1):
            raise ValueError("a pie shows one series: give one 'y' and no 'by', or use type: stacked")
        return self


@tool(risk="read", stops_itself=True, values=())
def chart(context: Context, arguments: Chart) -> Output:
    """Draw a table as a line, bar, stacked bar or pie chart for the report."""
    from prefect_digest.reports.plots.drawing import draw
    from prefect_digest.tools.charts_data import plot_of

    words, table = Wording(context.job.language), context.table(arguments.table)
    made = plot_of(context, table, arguments, words)
    exhibit = Exhibit(
        title=arguments.title or made.title, step=context.step, text=words.say("nothing_to_draw")
    )
    if not (plot := made.plot):
        return Output(summary="no chart: there are no values to draw", exhibits=[exhibit])
    picture, text = draw(plot, words), in_words(plot, words)
    values = zip(*(series.values for series in plot.series), strict=True)
    rows = [
        [label, *(None if value is None or math.isnan(value) else value for value in row)]
        for label, row in zip(plot.labels[:_ROWS_KEPT], values, strict=False)
    ]
    drawn = {
        "text": "",
        "image": picture.png,
        "image_text": text,
        "note": words.say("space").join(filter(None, [*made.remarks, picture.key])),
        "columns": [made.x, *(series.name for series in plot.series)],
        "rows": rows,
        "total_rows": len(plot.labels),
    }
    fault = "; no installed font has some of its labels, so they are listed below it" * bool(picture.key)
    return Output(
        summary=f"{plot.shape} chart of {len(plot.series)} series by {made.x}{fault}",
        text=" ".join([text, *made.remarks]),
        exhibits=[exhibit.model_copy(update=drawn)],
    )
