"""Serves the part of Confluent's REST API that its serializers and the worker use, and writes values with those."""

import importlib
import json
import re
import subprocess
import sys
import threading
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}


class MockRegistry:
    """Checks no compatibility. While `failure` is a status and a body, that is the answer to everything."""

    def __init__(self, login=None):
        self.login, self.failure, self.requests = login, None, []
        self.schemas, self.subjects, self.hidden = [], {}, set()
        self.url, self.client_options = "", {}

    def answer(self, path, body, authorization):
        self.requests.append(path)
        if self.failure:
            return self.failure
        if self.login and authorization != f"Basic {b64encode(self.login.encode()).decode()}":
            return 401, {"error_code": 401, "message": "Unauthorized"}
        if match := re.fullmatch(r"/schemas/ids/(\d+)", path):
            is_known = 0 < int(match[1]) <= len(self.schemas) and int(match[1]) not in self.hidden
            return (200, self.schemas[int(match[1]) - 1]) if is_known else (404, {"error_code": 40403, "message": ""})
        if match := re.fullmatch(r"/subjects/([^/]+)(/versions)?/?(\d+)?", path):
            return self._subject(unquote(match[1]), match[2], match[3], body)
        return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}

    def _subject(self, subject, has_versions, version, schema):
        versions = self.subjects.setdefault(subject, [])
        if version:
            schema = versions[int(version) - 1] if int(version) <= len(versions) else None
        elif has_versions:
            self.schemas += [schema] * (schema not in self.schemas)
            versions += [schema] * (schema not in versions)
        if schema not in versions:
            return 404, {"error_code": 40401, "message": "Subject not found"}
        return 200, schema | {
            "subject": subject,
            "id": self.schemas.index(schema) + 1,
            "version": versions.index(schema) + 1,
        }


@contextmanager
def mock_registry(login=None, tls=None):
    registry = MockRegistry(login)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
            status, answer = registry.answer(urlsplit(self.path).path, body, self.headers.get("Authorization"))
            data = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        do_POST = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        registry.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield registry
        finally:
            server.shutdown()


def client_of(registry):
    return SchemaRegistryClient({"url": registry.url} | registry.client_options)


def record(name, **fields):
    """Returns an Avro record's schema. A field is its type, or a pair of that and more attributes."""
    pairs = {key: it if isinstance(it, tuple) else (it, {}) for key, it in fields.items()}
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": key, "type": it} | more for key, (it, more) in pairs.items()],
    }


def avro(registry, schema, topic="reviews", references=()):
    """Returns confluent-kafka's serializer as a function of the message."""
    serializer = AvroSerializer(
        client_of(registry), Schema(json.dumps(schema), "AVRO", list(references)), conf=BY_TOPIC
    )
    context = SerializationContext(topic, MessageField.VALUE)
    return lambda message: serializer(message, context)


def from_avro(registry, value, topic="predictions"):
    return AvroDeserializer(client_of(registry), conf=BY_TOPIC)(value, SerializationContext(topic, MessageField.VALUE))


def protobuf(registry, message, topic="reviews"):
    serializer = ProtobufSerializer(type(message), client_of(registry), BY_TOPIC)
    return serializer(message, SerializationContext(topic, MessageField.VALUE))


def compile_protos(folder, **files):
    """Returns the generated module of each .proto file. Names must differ from those of every other test."""
    for name, text in files.items():
        (folder / f"{name}.proto").write_text(text)
    site = importlib.import_module("google.type.money_pb2").__file__.rsplit("/google/", 1)[0]
    options = ["-I.", f"-I{site}", "--python_out=.", *(f"{name}.proto" for name in files)]
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *options], cwd=folder, check=True)
    sys.path.insert(0, str(folder))
    try:
        return [importlib.import_module(f"{name}_pb2") for name in files]
    finally:
        sys.path.remove(str(folder))
