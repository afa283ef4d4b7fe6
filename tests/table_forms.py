"""One table written in every form that is read. Rows are dicts."""

import csv
import gzip
import io
import json

import openpyxl
import pandas as pd


def delimited(rows, separator=",", ending="\n", comma=False, above="", trailing=False):
    text = io.StringIO(newline="")
    writer = csv.writer(
        text,
        delimiter=separator,
        lineterminator=ending,
        quoting=csv.QUOTE_NONNUMERIC if ending == "\r" else csv.QUOTE_MINIMAL,
    )
    for row in (rows[0].keys(), *(map(each.get, rows[0]) for each in rows)):
        cells = [str(cell).replace(".", ",") if comma and isinstance(cell, float) else cell for cell in row]
        writer.writerow([*cells, ""] if trailing else cells)
    return above + text.getvalue()


def xlsx(above=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in (*above, list(rows[0]), *(list(map(each.get, rows[0])) for each in rows)):
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if isinstance(cell.value, str)):
            cell.data_type = "s"
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


FORMS = {
    "csv": lambda rows: delimited(rows).encode(),
    "csv with a mark": lambda rows: delimited(rows, ending="\r\n").encode("utf-8-sig"),
    "csv with bare returns": lambda rows: delimited(rows, ending="\r").encode(),
    "csv with a title": lambda rows: delimited(rows, above="Results, March\n\n", trailing=True).encode(),
    "csv from pandas": lambda rows: pd.DataFrame(rows).to_csv().encode(),
    "semicolons": lambda rows: delimited(rows, ";", comma=True).encode(),
    "tsv in utf-16": lambda rows: delimited(rows, "\t").encode("utf-16"),
    "csv.gz": lambda rows: gzip.compress(delimited(rows).encode(), mtime=0),
    "json": lambda rows: json.dumps(rows, indent=1).encode(),
    "json under a key": lambda rows: json.dumps({"model": "m", "results": rows}).encode(),
    "json by column": lambda rows: json.dumps(pd.DataFrame(rows).to_dict()).encode(),
    "json of lists": lambda rows: json.dumps(pd.DataFrame(rows).to_dict("list")).encode(),
    "json split": lambda rows: json.dumps(pd.DataFrame(rows).to_dict("split")).encode(),
    "jsonl": lambda rows: lines(rows).encode(),
    "jsonl.gz": lambda rows: gzip.compress(lines(rows).encode(), mtime=0),
    "parquet": lambda rows: pd.DataFrame(rows).to_parquet(),
    "xlsx": lambda rows: xlsx(scores=rows),
    "xlsx with a title and notes": lambda rows: xlsx([["A title"], []], notes=[{"read me": "first"}], scores=rows),
}
