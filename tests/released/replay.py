"""Sending of a recorded request. The recorder imports this under the release's interpreter."""


def send_request(client, request):
    content = request.get("content", "").encode(request.get("encoding", "utf-8"))
    message = client.build_request(request["method"], request["url"], content=content)
    for name, value in request["headers"].items():
        message.headers.pop(name, None)
        if value is not None:
            message.headers[name] = value
    return client.send(message)
