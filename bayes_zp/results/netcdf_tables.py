"""A DataFrame as a group of a netCDF file."""

import json

import numpy as np
import pandas as pd
import xarray as xr

from bayes_zp.corpus.cells import TEXT, as_text


def to_dataset(table: pd.DataFrame) -> xr.Dataset:
    """Columns are numbered, since netCDF may not allow the user's names. Each distinct text is stored once."""
    variables = {}
    for index, (name, column) in enumerate(table.items()):
        attributes = {"name": json.dumps(str(name)), "type": str(column.dtype)}
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "bif":
            variables[f"column_{index}"] = xr.Variable("row", column.to_numpy(), attributes)
        else:
            codes, levels = pd.factorize(as_text(column))
            variables[f"column_{index}"] = xr.Variable("row", codes.astype(np.int32), attributes)
            variables[f"levels_{index}"] = xr.Variable(f"level_{index}", np.array([*levels, ""], object))
    return xr.Dataset(variables, attrs={"columns": len(table.columns)})


def from_dataset(group: xr.Dataset) -> pd.DataFrame:
    columns = {}
    for index in range(group.attrs["columns"]):
        variable = group[f"column_{index}"]
        column = pd.Series(variable.to_numpy())
        if f"levels_{index}" in group:
            column = pd.Series(group[f"levels_{index}"].to_numpy()[column], dtype=TEXT).where(column >= 0)
            if variable.attrs["type"] in ("Int64", "Float64"):
                column = pd.to_numeric(column).astype(variable.attrs["type"])
            elif variable.attrs["type"] == "boolean":
                column = column.map({"True": True, "False": False}).astype("boolean")
        columns[json.loads(variable.attrs["name"])] = column
    return pd.DataFrame(columns)
