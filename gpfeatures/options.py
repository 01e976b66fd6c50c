"""The base of all settings: typed, documented, and strict about names."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from gpfeatures.errors import InputError, unknown

MAX_GAMES = 10**12
Games = Annotated[int, Field(ge=1, le=MAX_GAMES)]
Pairs = Annotated[int, Field(ge=2, le=10**8, multiple_of=2)]  # games, played from both seats
Seed = Annotated[int, Field(ge=0, lt=2**63)]


class Options(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: Any) -> Any:
        annotation = cls.model_fields[info.field_name].annotation
        if isinstance(value, bool) and annotation is not bool:
            raise ValueError("it should not be true or false")
        if isinstance(value, str) and value.lower() in get_args(annotation):
            return value.lower()
        return value

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        message = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if not fault["loc"]:
            raise InputError(message)
        name = str(fault["loc"][0])
        if fault["type"] == "extra_forbidden":
            table = (
                cls if len(fault["loc"]) == 1 else get_args(cls.model_fields[name].annotation)[0]
            )
            raise unknown("setting", str(fault["loc"][-1]), table.model_fields)
        if fault["type"] == "missing":
            raise InputError(f"The setting {fault['loc'][-1]!r} is missing. Add it.")
        if fault["type"] == "multiple_of" and name.endswith("games"):
            message = "it should be even, as each game is played from both seats"
        raise InputError(f"{name}={str(given[name])[:60]} will not do: {message}.")
