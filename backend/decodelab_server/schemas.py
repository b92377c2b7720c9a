"""What the API's shapes share."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any
from uuid import UUID

import plotly.graph_objects as go
from pydantic import AfterValidator, BaseModel, StringConstraints, TypeAdapter, ValidationError

from decodelab.findings import make_input_error

NO_CONTROL_CHARACTERS = r"^[^\x00-\x1f]*$"

Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=255, pattern=NO_CONTROL_CHARACTERS)
]

_MAX_DEPTH = 32
_MAX_NAME_BYTES = 255


def _stays_inside(path: str) -> str:
    parts = path.split("/")
    if any(part in ("", ".", "..") or part[1:2] == ":" for part in parts):
        raise ValueError("a path must lead down from the uploaded folder")
    if len(parts) > _MAX_DEPTH or any(len(part.encode()) > _MAX_NAME_BYTES for part in parts):
        raise ValueError(f"a path may have {_MAX_DEPTH} parts of {_MAX_NAME_BYTES} bytes")
    return path


FilePath = Annotated[
    str, StringConstraints(max_length=700, pattern=r"^[^\x00-\x1f\\]+$"), AfterValidator(_stays_inside)
]
"""From the dropped folder, with forward slashes."""


def plain_file_name(name: str | None) -> str:
    try:
        return Path(TypeAdapter(FilePath).validate_python(name)).name
    except ValidationError:
        raise make_input_error("not_an_image", "That file name cannot be used.", "Rename the file.") from None


class RecordPublic(BaseModel, from_attributes=True):
    id: UUID
    name: str
    created_at: datetime


class Figure(BaseModel):
    """For plotly.js."""

    data: list[dict[str, Any]]
    layout: dict[str, Any]

    @classmethod
    def of(cls, figure: go.Figure) -> Figure:
        return cls.model_validate_json(figure.to_json())


class Rename(BaseModel):
    name: Name
