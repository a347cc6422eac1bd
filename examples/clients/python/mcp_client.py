"""The official MCP client. Connects to `MOCKWRIGHT_MCP_URL`, or else starts a stdio server.

mockwright exec --scenario refund -- python python/mcp_client.py
python python/mcp_client.py
"""

import asyncio
import os

from mcp import Client, StdioServerParameters

STDIO_SERVER = StdioServerParameters(command="mockwright", args=["mcp", "--scenario", "refund"])


async def main() -> None:
    async with Client(os.environ.get("MOCKWRIGHT_MCP_URL") or STDIO_SERVER) as client:
        print([tool.name for tool in (await client.list_tools()).tools])
        print((await client.call_tool("get_order", {"order_id": "8790"})).structured_content)


asyncio.run(main())
