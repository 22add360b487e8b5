"""The official Python client, and the protocol's conformance suite, against a real site."""

import asyncio
import subprocess

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.definitions import ask, output, source
from tests.support.servers import program

# The suite's other scenarios call its own sample tools, resources and prompts by name.
SCENARIOS = ("server-initialize", "ping", "tools-list", "dns-rebinding-protection")


async def use(client, request_id):
    async with client:
        assert "run_greet" in [each.name for each in (await client.list_tools()).tools]
        given = {"who": "Ada", "request_id": request_id}
        greeted = (await client.call_tool("run_greet", given)).structured_content
        assert (greeted["status"], greeted["output"]) == ("succeeded", "Hello Ada")
        held = (await client.call_tool("run_hold", {})).structured_content
        why = await client.call_tool("why", {"name": "run", "value": str(held["id"])})
        assert held["why"]["cause"] == why.structured_content["items"][0]["cause"] == "No address"
        assert (await client.call_tool("get_run", {"id": 999})).is_error
        return client.protocol_version


@pytest.mark.once(on="sqlite")
def test_the_official_client_and_the_conformance_suite(site, partner):
    site.up()
    site.set_up(partner)
    for name, step in (("greet", output("Hello {{ input.who }}")), ("hold", ask("No address"))):
        site.post("workflows/", source=source(name, top={"tool": True}, only=step))
    authorization = site.http.headers["Authorization"]

    async def over_http(mode):
        headers = {"Authorization": authorization}
        async with httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http:
            transport = streamable_http_client(f"{site.url}/mcp", http_client=http)
            return await use(Client(transport, mode=mode), mode)

    versions = [asyncio.run(over_http(mode)) for mode in ("auto", "legacy")]
    assert versions == ["2026-07-28", "2025-11-25"]
    command, *arguments = map(str, [*site.command, "mcp"])
    environment = site.environment | {"OPSCONSOLE_TOKEN": authorization.split()[1]}
    server = StdioServerParameters(command=command, args=arguments, env=environment)
    asyncio.run(use(Client(server), "stdio"))
    assert "Set OPSCONSOLE_TOKEN" in site.manage("mcp", check=False).stderr

    def with_the_token(request):
        """The suite cannot send one."""
        headers = {**request.headers, "authorization": authorization}
        url = f"{site.url}/mcp"
        answer = httpx2.request(
            request.method, url, content=request.body, headers=headers, trust_env=False
        )
        return answer.status_code, answer.content

    partner.script("/mcp", with_the_token)
    suite = program("conformance")  # from npm, and it needs Node.js 22
    for scenario in SCENARIOS:
        command = [suite, "server", "--url", f"{partner.url}/mcp", "--scenario", scenario]
        done = subprocess.run(command, capture_output=True, text=True, cwd=site.folder, timeout=120)
        assert done.returncode == 0 and " 0 failed" in done.stdout, done.stdout + done.stderr
