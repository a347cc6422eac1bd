"""A LangGraph agent, over two turns. It has no Mockwright code.

mockwright exec --scenario refund --stop-on refund_order -- python python/langgraph_agent.py
"""

from langchain.agents import create_agent
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver


def get_order(order_id: str) -> str:
    """Look up one order."""
    raise SystemExit("the real get_order ran")


def refund_order(order_id: str) -> str:
    """Refund an order in full."""
    raise SystemExit("the real refund_order ran")


agent = create_agent("openai:gpt-6-luna", [get_order, refund_order], checkpointer=InMemorySaver())
thread: RunnableConfig = {"configurable": {"thread_id": "1"}}
for text in ["I want my money back for order 8790.", "What was the refund's number again?"]:
    state = agent.invoke({"messages": [{"role": "user", "content": text}]}, thread)
    print(state["messages"][-1].text)
