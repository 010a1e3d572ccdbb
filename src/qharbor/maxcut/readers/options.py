"""The answers to what a graph's file may leave open."""

from typing import Literal

from pydantic import Field

from qharbor.maxcut.method import Problem
from qharbor.options import Options

Form = Literal["edges", "matrix", "gset"]
LetterCase = Literal["ignore", "keep"]


class ReadOptions(Options):
    form: Form | None = Field(None, description="How to read a table, where its content leaves that open.")
    header: bool | None = Field(None, description="Whether a table's first row names its columns, where that is open.")
    weight: str | None = Field(None, description="The column or the attribute that holds the weights, or none.")
    letter_case: LetterCase | None = Field(
        None, description="Whether an edge list's names that differ only in case or a full stop are one node or two."
    )
    problem: Problem | None = Field(
        None, description="With maxcut, a diagonal or biases on nodes are left out. They are otherwise refused."
    )
