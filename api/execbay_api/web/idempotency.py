from typing import Annotated

from fastapi import Header

LONGEST_KEY = 128

IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=LONGEST_KEY,
        description="A retry with the same key and body gets the first call's result, and does nothing.",
    ),
]
