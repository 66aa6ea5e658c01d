"""A mock of LM Studio's model management API, written from its docs."""

from profman.simulator import Response, SimulatedModel, build_error_response
from tests.fake_servers import FakeOpenAiServer

VARIANTS = ["m@q4_k_m", "m@q8_0"]


class MockLmStudio(FakeOpenAiServer):
    """A mock LM Studio that fails to load a model above `max_fitting_context` tokens."""

    def __init__(self, instances, model_type="llm", max_fitting_context=2**20):
        models = (SimulatedModel(name, num_ctx=131072) for name in ("m", *VARIANTS))
        super().__init__(*models, listed={"owned_by": "organization_owner"})
        self.instances = dict(instances)
        self.model_type = model_type
        self.max_fitting_context = max_fitting_context
        self.routes |= {
            "/api/v1/models": self.list_models,
            "/api/v1/models/load": self.load_model,
            "/api/v1/models/unload": self.unload_model,
        }

    def list_models(self, _):
        instances = [{"id": name, "config": config} for name, config in self.instances.items()]
        model = {
            "key": "m",
            "type": self.model_type,
            "max_context_length": 131072,
            "variants": VARIANTS,
            "selected_variant": VARIANTS[0],
            "loaded_instances": instances,
        }
        return Response({"models": [model]})

    def load_model(self, request):
        config = dict(request.body)
        if config["context_length"] > self.max_fitting_context:
            return build_error_response(500, "Out of memory")
        name = config.pop("model")
        self.instances[name] = config
        return Response({"status": "loaded"})

    def unload_model(self, request):
        del self.instances[request.body["instance_id"]]
        return Response({})
