"""A decorator that sends a function's calls to `MOCKWRIGHT_CALLS_URL` instead of running it."""

import functools
import inspect
import json
import os
from collections.abc import Callable
from typing import Any
from urllib.request import Request, urlopen


def mocked(tool: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(tool)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        arguments = inspect.signature(tool).bind(*args, **kwargs).arguments
        body = json.dumps({"tool": tool.__name__, "arguments": arguments}).encode()
        answer = json.load(urlopen(Request(os.environ["MOCKWRIGHT_CALLS_URL"], body)))
        if answer["outcome"] in ("unanswered", "waiting"):
            raise SystemExit(f"{tool.__name__} is {answer['outcome']}: {answer['reason']}")
        return answer["result"]

    return wrapper
