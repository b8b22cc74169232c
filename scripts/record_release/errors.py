"""Invalid requests, and the errors that the release returns for them."""

import shutil
import tempfile

from scripts.record_release.constants import API_KEY, FIXTURES, Json
from scripts.record_release.exchanges import (
    CSV_HEADERS,
    build_get,
    build_post,
    build_request,
    build_tensor,
    record_exchanges,
)
from scripts.record_release.processes import run_server


def build_invalid_requests() -> list[tuple[Json, Json]]:
    """Return pairs of server settings and requests that fail under them."""
    valid = {"features": {"pulse": 88}}
    bodies = [
        # JSON syntax and duplicate keys
        *("", "{", '{"features": {"pulse": 88},}', '{"features": {"pulse": 88}} x'),
        *("{'features': {}}", '{"features": {"pulse": NaN}}', '{"features": {"pulse": 1e999}}'),
        *('{"features": {"pain": "\\ud800"}}', "[]", "[[1, 2]]"),
        '{"features": {"pulse": 88, "pulse": 60}}',
        '{"features": {"pulse": 88}, "features": {"pulse": 60}}',
        '{"instances": [{"pulse": 88}, {"pulse": 88, "pulse": 60}]}',
        # Keys and options
        *({}, {"feature": {}}, {"pulse": 88}, valid | {"extra": 1}, valid | {"instances": [{}]}),
        *(valid | {"model": model} for model in ("absent", 1)),
        *(valid | {"threshold": threshold} for threshold in (2, -0.1, "0.5", True)),
        # Fields and values
        {"features": {"plse": 88}},
        {"features": {"pulse": 88, "hr": 60}},
        *({"features": {"pulse": value}} for value in (999, -5, "fast", "88 kg", True, [88], {})),
        *({"features": {"pain": value}} for value in ("bogus", 9, 2.5)),
        {"features": {"temp": 60}},
        {"features": {"Temp [kg]": 38}},
        {"features": {"gums": 4}},
        {"features": {"crt": 2}},
        {"features": {"reflux": "1,234 mL"}},
        {"model": "admission", "features": {"gre": 320}},
        # Row shapes and batches
        *({"features": row} for row in (None, 88, "pulse", [], [1, 2], [0] * 22)),
        *({"instances": rows} for rows in ([], {"pulse": 88}, [88], [None], [[1, 2], [3]])),
        {"model": "admission", "instances": [[660, 3.67, 2], [900, 5, 7], [660, 3.67]]},
        {"model": "admission", "instances": [[660, 3.67, 2]] * 300 + [[900, 3, 1]]},
        {"instances": [{"pulse": 999}, {}, {"plse": 1, "pain": "bogus"}, "row"]},
        {"instances": [{"pulse": 999}] * 30},
        {"threshold": 2, "extra": 1, "features": {"pulse": 999}},
    ]
    requests = [build_post("/predict_proba", body) for body in bodies]
    for route in "predict", "explain":
        requests += [build_post(f"/{route}", body) for body in ("{", {"features": {"plse": 1}})]
    for query in (
        *("model=absent", "threshold=2", "threshold=high", "treshold=0.5", "missing=x"),
        "model=admission&model=horse-colic",
    ):
        requests.append(build_post(f"/predict?{query}", valid))
    requests += [
        build_post("/predict?threshold=0.2", valid | {"threshold": 0.8}),
        build_post("/predict?model=admission", valid | {"model": "horse-colic"}),
        build_post(
            "/predict", "--x\r\n\r\n--x--", {"content-type": "multipart/form-data; boundary=x"}
        ),
        build_post("/predict", valid, {"content-encoding": "br"}),
        *map(build_get, ("/absent", "/predict", "/models/absent", "/models/absent/metrics")),
        build_post("/models", {}),
    ]
    for url, table in (
        ("/predict", "pulse,pain\n999,dull\n88,bogus\n"),
        ("/predict", "pulse,pain\n88,dull\n88,dull,1\n"),
        ("/predict", 'pulse,pain\n88,"dull\n60,mild\n'),
        ("/predict", "plse,pain\n88,dull\n"),
        ("/predict", "pulse,hr\n88,60\n"),
        ("/predict", "pulse,pain\n"),
        ("/predict", "a,b\n1,2\n"),
        ("/predict?decimal=x", "pulse,pain\n88,dull\n"),
        ("/predict?charset=absent", "pulse,pain\n88,dull\n"),
        ("/models/absent/evaluate", "pulse,outcome\n88,died\n"),
        ("/models/horse-colic/evaluate", "pulse,pain\n88,dull\n"),
        ("/models/horse-colic/evaluate", "pulse,outcome\n88,died\n60,bogus\n"),
    ):
        requests.append(build_post(url, table, CSV_HEADERS))
    infer_url, tensor = "/v2/models/admission/infer", build_tensor([660, 3.67, 2], [1, 3])
    for body in (
        *("{", {}, {"inputs": []}, {"inputs": [build_tensor([660, 3.67], [1, 2])]}),
        {"inputs": [tensor | {"shape": [2, 3]}]},
        {"inputs": [tensor | {"datatype": "FP128"}]},
        {"inputs": [tensor | {"data": [900, 3, 1]}]},
        {"inputs": [build_tensor([660], [1], "gre"), build_tensor([3, 4], [2], "gpa")]},
        {"inputs": [tensor], "outputs": [{"name": "absent"}]},
        {"inputs": [tensor], "parameters": {"threshold": 2}},
    ):
        requests.append(build_post(infer_url, body))
    requests += [
        build_post("/v2/models/absent/infer", {"inputs": [tensor]}),
        build_post("/v2/models/admission/versions/0/infer", {"inputs": [tensor]}),
        *map(build_get, ("/v2/models/absent", "/v2/models/absent/ready", "/v2/absent")),
    ]
    for case_id in 7, "", "metrics", "=1", " a", "a\tb", "a//b", "a/../b", "x" * 201, "colic-1":
        requests.append(build_post("/cases", valid | {"id": case_id}))
    new_case = valid | {"id": "new"}
    for body in (
        *("{", valid, {"id": "new"}, new_case | {"extra": 1}, new_case | {"model": "absent"}),
        {"id": "new", "features": {"pulse": 999}},
        '{"id": "new", "id": "other", "features": {}}',
        {"id": "new", "features": {"pain": "x" * 2**18}},
    ):
        requests.append(build_post("/cases", body))
    for query in "limit=0", "limit=1001", "limit=x", "cursor=-1", "awaiting=x", "format=pdf":
        requests.append(build_get(f"/cases?{query}"))
    requests += [
        build_post("/cases", new_case, {"content-type": "text/plain"}),
        *map(build_get, ("/cases/deleted", "/cases/metrics?model=absent")),
        build_get("/cases?format=csv&model=absent"),
        build_request("DELETE", "/cases/absent"),
        build_request("PUT", "/cases/absent/outcome", {"outcome": "died"}),
        build_request("PUT", "/cases/colic-1/outcome", {"outcome": "bogus"}),
        build_request("PUT", "/cases/colic-1/outcome", {}),
        build_get("/cases", {"authorization": None}),
        build_get("/cases", {"authorization": "Bearer incorrect"}),
        build_post("/cases", new_case, {"authorization": f"Basic {API_KEY}"}),
    ]
    limit_requests = [
        build_post("/predict", {"instances": [{}] * 4}),
        build_post("/predict?model=admission", {"instances": [[660, 3.67, 2]] * 4}),
        build_post("/explain", {"features": {"pain": "x" * 5000}}),
        build_post("/predict", "pulse,pain\n" + "88,dull\n" * 4, CSV_HEADERS),
        build_post(infer_url, {"inputs": [build_tensor([660, 3.67, 2] * 4, [4, 3])]}),
        build_get("/cases"),
        build_post("/cases", new_case),
    ]
    scoring_key = "scoring-key-of-the-release-tests"
    key_requests = [
        build_post("/predict_proba", valid, {"authorization": None}),
        build_post("/explain", valid, {"authorization": "Bearer incorrect"}),
        build_get("/models", {"authorization": None}),
        build_post(infer_url, {"inputs": [tensor]}, {"authorization": None}),
        build_get("/cases", {"authorization": f"Bearer {scoring_key}"}),
    ]
    groups: list[tuple[str, Json, list[Json]]] = [
        ("default", {"api_key": API_KEY}, requests),
        ("limits", {"max_rows": 3, "max_body_bytes": 4096}, limit_requests),
        ("keys", {"api_key": API_KEY, "scoring_key": scoring_key}, key_requests),
    ]
    return [
        (settings, {f"{group}-{i} {describe_request(item)}": item for i, item in enumerate(items)})
        for group, settings, items in groups
    ]


def describe_request(request: Json) -> str:
    return f"{request['method']} {request['url']} {request.get('content', '')[:60]}".strip()


def record_errors() -> Json:
    exchanges = {}
    for settings, requests in build_invalid_requests():
        with tempfile.TemporaryDirectory() as state_directory:
            shutil.copytree(FIXTURES / "state", state_directory, dirs_exist_ok=True)
            with run_server(state_dir=state_directory, **settings) as client:
                for name, exchange in record_exchanges(client, requests, True).items():
                    exchanges[name] = exchange | {"settings": settings}
    return exchanges
