"""Tools that run in the agent's own process, under pytest.

mockwright exec --scenario refund -- pytest python/test_in_process.py
"""

from typing import Any

from mocked import mocked


@mocked
def get_order(order_id: str) -> dict[str, Any]:
    raise SystemExit("the real get_order ran")


@mocked
def refund_order(order_id: str) -> dict[str, Any]:
    raise SystemExit("the real refund_order ran")


def test_a_delivered_order_is_refunded_in_full() -> None:
    order = get_order("8790")
    assert refund_order(order["order_id"])["amount"] == order["total"]
