"""An OTLP/HTTP receiver on loopback."""

from dataclasses import dataclass

from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.standins.loopback import Loopback


@dataclass
class Span:
    wire: object
    attributes: dict
    resource: dict

    def __getattr__(self, name):
        return getattr(self.wire, name)


def _plain(pairs):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in pairs}


class CollectorStandIn(Loopback):
    def __init__(self):
        self.spans, self.headers, self.raw = [], [], b""

    def routes(self):
        return [web.post("/v1/traces", self._export)]

    @property
    def endpoint(self):
        return self.url.removesuffix("/v1")

    def traces(self):
        """Each trace's spans in the order that they began, the root first."""
        found = {}
        for span in sorted(
            self.spans, key=lambda s: (bool(s.parent_span_id), s.start_time_unix_nano)
        ):
            found.setdefault(span.trace_id, []).append(span)
        return list(found.values())

    async def _export(self, request):
        self.raw += (body := await request.read())
        self.headers.append(request.headers)
        for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
            resource = _plain(batch.resource.attributes)
            spans = (span for scope in batch.scope_spans for span in scope.spans)
            self.spans += [Span(span, _plain(span.attributes), resource) for span in spans]
        return web.Response(content_type="application/x-protobuf")
