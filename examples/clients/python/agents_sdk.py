"""An OpenAI Agents SDK agent that hands off to a second one. It has no Mockwright code.

mockwright exec --scenario refund -- python python/agents_sdk.py
"""

import asyncio

from agents import Agent, Runner, function_tool, set_tracing_disabled

set_tracing_disabled(True)


@function_tool
def get_order(order_id: str) -> str:
    """Look up one order."""
    raise SystemExit("the real get_order ran")


@function_tool
def refund_order(order_id: str) -> str:
    """Refund an order in full."""
    raise SystemExit("the real refund_order ran")


refunds = Agent(name="Refunds", instructions="Refund the order.", tools=[refund_order])
front_desk = Agent(
    name="Front desk",
    instructions="Look the order up, then hand off.",
    tools=[get_order],
    handoffs=[refunds],
)


async def main() -> None:
    result = Runner.run_streamed(front_desk, "I want my money back for order 8790.")
    async for _ in result.stream_events():
        pass
    print(f"{result.last_agent.name}: {result.final_output}")


asyncio.run(main())
