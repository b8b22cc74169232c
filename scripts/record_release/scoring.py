"""Valid scoring requests: JSON, V2 tensors and tables."""

import json

from scripts.record_release.constants import ADMISSION_TABLE, COLIC_TABLE, SCORING_ROUTES, Json
from scripts.record_release.exchanges import CSV_HEADERS, build_get, build_post, build_tensor
from scripts.record_release.records import ADMISSION_EXAMS, COLIC_EXAMS


def build_exam_requests() -> Json:
    requests = {}
    for model, exams in ("horse-colic", COLIC_EXAMS), ("admission", ADMISSION_EXAMS):
        for exam in exams:
            name = f"{model} {json.dumps(exam)}"
            requests[name] = build_post("/explain", {"model": model, "features": exam})
        for route in SCORING_ROUTES:
            body = {"instances": exams}
            requests[f"{model} batch {route}"] = build_post(f"/{route}?model={model}", body)
    for route in SCORING_ROUTES:
        body = {"features": {"pulse": 60}}
        requests[f"default model {route}"] = build_post(f"/{route}", body)
        requests[f"threshold in body {route}"] = build_post(f"/{route}", body | {"threshold": 0.9})
        requests[f"threshold in query {route}"] = build_post(f"/{route}?threshold=0.9", body)
    for content_type in None, "application/x-www-form-urlencoded", "text/plain":
        headers = {"content-type": content_type}
        requests[f"JSON as {content_type}"] = build_post("/predict", body, headers)
    return requests


def build_v2_requests(versions: Json) -> Json:
    url = "/v2/models/admission/infer"
    body = {"inputs": [build_tensor([660, 3.67, 2, 380, None, 4], [2, 3])]}
    columns = [
        build_tensor([88, 250, None], [3], "heart_rate"),
        build_tensor(["dull", "extreme", ""], [3, 1], "pain", "BYTES"),
        build_tensor([38.1, 102.2, 0], [3], "temp", "FP32"),
    ]
    return {
        "metadata": build_get("/v2/models/admission"),
        "ready": build_get("/v2/models/admission/ready"),
        "flat matrix": build_post(url, body),
        "nested matrix": build_post(url, {"inputs": [build_tensor([[660, 3.67, 2]], [1, 3])]}),
        "integers": build_post(url, {"inputs": [build_tensor([660, 3, 2], [1, 3], kind="INT64")]}),
        "request id": build_post(url, body | {"id": "request-1"}),
        "threshold": build_post(url, body | {"parameters": {"threshold": 0.1}}),
        "one output": build_post(url, body | {"outputs": [{"name": "predict_proba"}]}),
        "version": build_post(f"/v2/models/admission/versions/{versions['admission']}/infer", body),
        "tensor per field": build_post("/v2/models/horse-colic/infer", {"inputs": columns}),
    }


def build_upload_requests() -> Json:
    colic, admission = COLIC_TABLE.read_text(), ADMISSION_TABLE.read_text()
    aliases = (
        "Name,Heart rate,Temp [F],gums,label\n=1+1,88,102.2,purple,a\n007,250,,pink,b\nC,,,,c\n"
    )
    semicolons = "Pferd;pulse;temp\nKönig;88;38,5\nBär;60;37,9\n"
    uploads = {
        "colic": ("/predict_proba", colic),
        "admission": ("/predict?model=admission&threshold=0.3", admission),
        "aliases": ("/predict_proba", aliases),
        "semicolons": ("/predict_proba", semicolons),
        "tabs": ("/predict_proba", "pulse\tpain\r\n88\tdull\r\nNA\tmild\r\n"),
        "title rows": ("/predict_proba", "Ward 3\n\npulse,pain\n88,dull\n"),
        "no header": ("/predict_proba?model=admission", "660,3.67,2\n380,3.61,3\n"),
        "missing option": ("/predict_proba?missing=-", "pulse,pain\n-,dull\n60,-\n"),
        "ignore option": ("/predict_proba?ignore=plse", "plse,pain\n88,dull\n"),
        "evaluate colic": ("/models/horse-colic/evaluate", colic),
        "evaluate admission": ("/models/admission/evaluate", admission + "500,3,2,\n"),
    }
    requests = {name: build_post(url, text, CSV_HEADERS) for name, (url, text) in uploads.items()}
    for route in SCORING_ROUTES:
        headers = CSV_HEADERS | {"accept": "application/json"}
        requests[f"JSON response {route}"] = build_post(f"/{route}", aliases, headers)
    requests["UTF-16"] = requests["semicolons"] | {"encoding": "utf-16"}
    request = build_post("/predict_proba?charset=cp1252", semicolons, CSV_HEADERS)
    requests["Windows-1252"] = request | {"encoding": "cp1252"}
    requests["no content type"] = build_post("/predict_proba", aliases, {"content-type": None})
    return requests
