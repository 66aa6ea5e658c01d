"""An MCP server on stdio with one tool. It appends a line to the file `argv[1]` when it starts."""

import json
import sys

TOOL = {
    "name": "get_tide",
    "description": "Return the height of the tide.",
    "inputSchema": {"type": "object", "properties": {}},
}


def build_result(request):
    if request["method"] == "initialize":
        return {
            "protocolVersion": request["params"]["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "tides", "version": "1"},
        }
    return {"tools": [TOOL]} if request["method"] == "tools/list" else {}


def main():
    with open(sys.argv[1], "a") as log:
        log.write("started\n")
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            response = {"jsonrpc": "2.0", "id": request["id"], "result": build_result(request)}
            print(json.dumps(response), flush=True)


if __name__ == "__main__":
    main()
