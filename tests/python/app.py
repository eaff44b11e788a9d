"""A WSGI application. As a program, `app.py PORT` loads it until the file `enough` exists."""
import http.client
import json
import os
import sys


def render(number):
    return json.dumps([{"row": row, "of": number} for row in range(300)], indent=1).encode()


def app(environ, start_response):
    body = render(int(environ["PATH_INFO"][1:]))
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]


def load(port):
    number = 0
    while number < 200 or not os.path.exists("enough") and number < 100000:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        connection.request("GET", "/%d" % number)
        response = connection.getresponse()
        assert response.status == 200 and response.read() == render(number)
        connection.close()
        number += 1
    print(number, "requests, and none failed")


if __name__ == "__main__":
    load(int(sys.argv[1]))
