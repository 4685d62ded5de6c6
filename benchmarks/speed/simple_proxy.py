"""The baseline for forwarding: a proxy as anyone would write it first."""

import os

import httpx
from fastapi import FastAPI, Request, Response

app, client = FastAPI(), httpx.AsyncClient(trust_env=False)


@app.post("/sparql")
async def sparql(request: Request):
    headers = {name: request.headers[name] for name in ("accept", "content-type")}
    reply = await client.post(os.environ["STORE_URL"], content=await request.body(), headers=headers)
    return Response(reply.content, reply.status_code, media_type=reply.headers["content-type"])
