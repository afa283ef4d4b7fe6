"""A saved plan must answer through a wrapped `openai` client, and log its calls. The models are a loopback server."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from openai import OpenAI

import snrfloor


class Models(BaseHTTPRequestHandler):
    """Each model replies with its name, and is as sure as the request says."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        choice = {
            "message": {"role": "assistant", "content": request["model"]},
            "logprobs": {"content": [{"token": "x", "logprob": float(request["messages"][0]["content"])}]},
            "finish_reason": "stop",
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"model": request["model"], "choices": [choice]}).encode())

    def log_message(self, *arguments):
        pass


folder = Path(sys.argv[1])
assert Path(__file__).parents[1] not in Path(snrfloor.__file__).resolve().parents
router = snrfloor.load_router(folder / "router.json")
server = HTTPServer(("127.0.0.1", 0), Models)
threading.Thread(target=server.serve_forever, daemon=True).start()

expected = []
plain = OpenAI(base_url=f"http://127.0.0.1:{server.server_port}/v1", api_key="none")
with router.wrap(plain, log=folder / "calls.jsonl") as client:
    for number, confidence in enumerate([0.0, -0.5, -3.0] * 4):
        features = {"id": number, "x0": number / 4 - 1.5, "x1": 0.0, "x2": 0.5, "x3": -0.5}
        route = []
        while system := router.next_system(features, [confidence] * len(route)):
            route.append(system)
        messages = [{"role": "user", "content": str(confidence)}]
        reply = client.chat.completions.create(model="plan", messages=messages, extra_body={"features": features})
        assert reply.choices[0].message.content == route[-1], (reply, route)
        expected += route

assert [json.loads(line)["system"] for line in (folder / "calls.jsonl").read_text().splitlines()] == expected
assert len(set(expected)) > 1
