"""The official Python client, driven by lines of JSON on stdin. Each request gets lines with its id on stdout."""

import asyncio
import json
import logging
import re
import sys

import grpc
import httpx
from a2a import types
from a2a.client import A2ACardResolver, ClientCallContext, ClientConfig, ClientFactory
from google.protobuf.json_format import MessageToDict, ParseDict

STREAMS = {"SendMessage": "send_message", "SendStreamingMessage": "send_message", "SubscribeToTask": "subscribe"}
REQUESTS = {
    "SendStreamingMessage": "SendMessageRequest",
    "CreateTaskPushNotificationConfig": "TaskPushNotificationConfig",
}

# Agents come and go on ports that may be used again, so no connection is kept.
http = httpx.AsyncClient(
    timeout=None, trust_env=False, limits=httpx.Limits(max_connections=None, max_keepalive_connections=0)
)
clients = {}


async def connect(url):
    """Yields the card, and keeps the agent's clients until it is canceled."""
    channels = []

    def open_channel(address):
        channels.append(grpc.aio.insecure_channel(address))
        return channels[-1]

    card = await A2ACardResolver(http, url).get_agent_card()
    for streaming in (False, True):
        config = ClientConfig(
            streaming=streaming,
            httpx_client=http,
            grpc_channel_factory=open_channel,
            supported_protocol_bindings=["JSONRPC", "HTTP+JSON", "GRPC"],
        )
        clients[url, streaming] = ClientFactory(config).create(card)
    try:
        yield card
        await asyncio.Future()
    finally:
        for channel in channels:
            await channel.close()


async def call(url, operation, params, headers):
    client = clients[url, operation != "SendMessage"]
    request = ParseDict(params, getattr(types, REQUESTS.get(operation, f"{operation}Request"))())
    context = ClientCallContext(service_parameters=headers)
    if operation in STREAMS:
        async for event in getattr(client, STREAMS[operation])(request, context=context):
            yield event
    else:
        method = re.sub(r"(?<=.)([A-Z])", r"_\1", operation).lower()
        yield await getattr(client, method)(request, context=context)


async def serve(id, results):
    def reply(**fields):
        print(json.dumps({"id": id, **fields}), flush=True)

    try:
        async for result in results:
            reply(result=MessageToDict(result) if result else {})
        reply()
    except Exception as error:
        reply(error={"name": type(error).__name__, "message": str(error)})


async def main():
    logging.disable(logging.CRITICAL)
    print(json.dumps({"id": "ready"}), flush=True)
    tasks = {}
    while line := await asyncio.to_thread(sys.stdin.readline):
        request = json.loads(line)
        id = request.pop("id")
        if request:
            tasks[id] = asyncio.create_task(serve(id, (call if "operation" in request else connect)(**request)))
        else:
            tasks.pop(id).cancel()


asyncio.run(main())
