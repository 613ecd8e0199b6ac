"""Printing results in the format that was asked for."""

from pail.cli.output.console import Columns, Results, cell, print_json, visible, write


def show(results: Results, columns: Columns, style: str, value_field: str) -> int:
    """Stream results as `json` or in one of `FORMATS`, and return how many there were."""
    if style in ("table", "markdown"):
        from pail.cli.output.tables import print_tables

        return print_tables(results, columns, as_markdown=style == "markdown")
    if style == "csv":
        from pail.format.spreadsheet import csv_line

        write(csv_line(columns))
    count = 0
    for result in results:
        count += 1
        if style == "json":
            print_json(result)
        elif style == "value":
            write(cell(result.get(value_field)) + "\n")
        elif style == "tsv":
            write("\t".join(visible(cell(result.get(name)).replace("\\", "\\\\")) for name in columns) + "\n")
        else:
            fields = (result.get(name) for name in columns)
            write(csv_line([field if isinstance(field, int | float) else cell(field) for field in fields]))
    return count
