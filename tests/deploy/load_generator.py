"""Clients that score and log cases without pause, and never send a request twice."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx

from tests.support import API_KEY, wait_until

CLIENT_COUNT = 4
MAX_ITERATIONS = 20_000
REQUEST_BODY = {"model": "admission", "features": {"gre": 660, "gpa": 3.67, "rank": 2}}


class LoadGenerator:
    def __init__(self, url, stores_cases):
        self.url, self.stores_cases = url, stores_cases
        self.predictions = []
        self.cases = []  # as they were acknowledged
        self.failures = []
        self.start_barrier, self.stop_event = threading.Barrier(CLIENT_COUNT), threading.Event()

    def run_client(self, name):
        headers = {"authorization": f"Bearer {API_KEY}"}
        with httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False) as http:
            self.start_barrier.wait(60)
            for index in range(MAX_ITERATIONS):
                if self.stop_event.is_set():
                    return
                case_body = REQUEST_BODY | {"id": f"{name}/{index}"}
                if self.stores_cases and (case := self.post_json(http, "/cases", case_body, 201)):
                    self.cases.append(case)
                if prediction := self.post_json(http, "/predict_proba", REQUEST_BODY, 200):
                    self.predictions.append(prediction)

    def post_json(self, http, route, body, expected_status):
        try:
            response = http.post(route, json=body)
        except httpx.TransportError as error:
            self.failures.append(f"{route}: {error!r}")
            return None
        if response.status_code != expected_status:
            self.failures.append(f"{route}: {response.status_code} {response.text}")
            return None
        return response.json()

    def wait_for_more_cases(self):
        """Wait for 50 more stored cases, and check that no request failed."""
        target_count = len(self.cases) + 50
        wait_until(lambda: self.failures or len(self.cases) >= target_count)
        assert self.failures == []

    def wait_for_version(self, version):
        """Wait for 50 more predictions by `version`, and check that no request failed."""
        start_index = len(self.predictions)

        def count_predictions():
            return sum(item["version"] == version for item in self.predictions[start_index:])

        wait_until(lambda: self.failures or count_predictions() >= 50)
        assert self.failures == []


@contextmanager
def generate_load(url, stores_cases=True):
    load = LoadGenerator(url, stores_cases)
    with ThreadPoolExecutor(CLIENT_COUNT) as pool:
        clients = [pool.submit(load.run_client, name) for name in range(CLIENT_COUNT)]
        try:
            yield load
        finally:
            load.stop_event.set()
        for client in clients:
            client.result()
