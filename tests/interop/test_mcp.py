"""The official Python client against the real server, with and without the `initialize` handshake."""

import asyncio
import base64
import json
import os
import subprocess
import uuid
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

SHOP = Path(__file__).parents[2] / "examples/shop"


async def author_then_review(client, bundle):
    async def call(tool, **arguments):
        result = await client.call_tool(tool, arguments)
        return json.loads(result.content[0].text) | {"images": result.content[1:]}

    assert "review_changes" in [tool.name for tool in (await client.list_tools()).tools]
    selection = {
        "formatVersion": 2,
        "kind": "change_review",
        "appContextTrust": "caller_declared",
        "id": str(uuid.uuid4()),
        "teamId": "local",
        "title": "Shipping",
        "app": "shop",
        "repository": "acme/shop",
        "createdAt": "2026-01-05T09:00:00.000Z",
        "scope": {"label": "e2e", "exclusions": []},
        "authored": {"intent": "Raise shipping", "summary": ""},
        "runs": [],
        "knowledge": {"base": None, "head": None},
    }
    for side in ("base", "head"):
        run = await call("manage_execution", action="record", paths=[side], check="e2e", request_id=side)
        source = await call("manage_execution", action="review_source", run_id=run["run_id"])
        revision = {"commit": None, "tree": None}
        context = {"trust": "caller_declared", "app": "shop", "repository": "acme/shop", "revision": revision}
        request = {"id": str(uuid.uuid4()), "title": side, "appContext": context}
        request |= {"runId": source["runId"], "expected": source["expected"]}
        reserved = await call("manage_execution", action="prepare_review", review=request)
        await call(
            "manage_execution", action="publish_review", id=request["id"], manifest_hash=reserved["manifest_hash"]
        )
        descriptor = (await call("manage_execution", action="review_publication", id=request["id"]))["descriptor"]
        check = descriptor.pop("check")
        selection[side] = {"revision": revision, "checks": [check]}
        selection["runs"].append({"side": side, "key": check["key"]} | descriptor)
    assert (await call("review_changes", action="prepare_walkthrough", selection=selection))["ready"]
    published = await call("review_changes", action="publish", selection=selection)

    async def review(action, **arguments):
        target = {"id": published["id"], "selectionHash": published["selectionHash"]}
        return await call("review_changes", action=action, **target, **arguments)

    groups = (await call("review_changes", action="brief"))["groups"]
    product_page = next(group for group in groups if group["summary"].startswith("product-page"))
    assert len((await review("finding", key=product_page["keys"][0]))["images"]) == 1
    assert (await client.call_tool("get_context", {})).structured_content["profile"] == "author"

    items, offset = {}, 0
    while offset is not None:
        page = await review("review_packet", offset=offset)
        items |= {item["name"]: item for item in page["items"]}
        offset = page["nextOffset"]
    for side in ("base", "head"):
        image = await review("file", **items["product-page"][side])
        assert len(base64.b64decode(image["images"][0].data)) == image["bytes"]
    assert "+Shipping  5.90" in (await review("text_changes", key=items["receipt"]["key"]))["text"]["data"]
    assert (await review("search", pattern="Shipping +5"))["hits"][0]["side"] == "head"
    for count, code in ((256, None), (257, "invalid_argument")):
        note = await review("annotate", content={"verdict": "comment", "comment": "😀" * count, "basis": "author"})
        assert note.get("code") == code

    failed = (await call("list_runs", failed_only=True))["runs"][0]
    details = await call("get_run", run_id=failed["run_id"])
    assert details["failures"][0]["file"].startswith("e2e/") and len(details["images"]) == 4
    assert (await review("prepare_comment"))["state"] == "ready"
    await review("export_comment", outputDirectory=str(bundle))
    return published["selectionHash"]


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
def test_an_author_and_a_reviewer(tmp_path, mode):
    subprocess.run(["cp", "-r", SHOP, tmp_path / "shop"], check=True)
    env = {"PATH": os.environ["PATH"], "EXHIBIT_STORE": str(tmp_path / "store")}
    server = StdioServerParameters(command="exhibit", args=["mcp", "--path", str(tmp_path / "shop")], env=env)

    async def main():
        async with Client(server, mode=mode) as client:
            return await author_then_review(client, tmp_path / "review")

    subprocess.run(["exhibit", "verify", tmp_path / "review", "--expect-selection", asyncio.run(main())], check=True)
