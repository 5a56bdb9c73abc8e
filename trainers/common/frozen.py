"""The base of all settings and options."""

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    """Plain values that never change. A misspelt name is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
