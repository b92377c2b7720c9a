"""Requests made up from the OpenAPI schema, valid and not, against real records."""

import re

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from tests.support.formats import write_series
from tests.support.server import Server

N_EXAMPLES = 8
# These would end the test's own access or records, and so come last.
LAST = ["DELETE", "membership", "members", "logout"]


def test_no_request_makes_the_server_fail(backing, study, tmp_path):
    with (
        backing() as (backed, _),
        Server(tmp_path, workers=1, accounts=True, import_root=study.parent, **backed) as server,
    ):
        dataset, choosing = server.upload(study), server.upload(write_series(tmp_path / "series", n_runs=1))
        job = server.until_ended(server.submit(dataset))
        ids = {"project_id": job["project_id"], "dataset_id": dataset["id"], "subject_id": job["subject"]["id"]}
        ids |= {"job_id": job["id"], "upload_id": choosing["id"], "person_id": server.invite("other").id}
        schema = schemathesis.openapi.from_dict(server.get("/openapi.json"))
        operations = [result.ok() for result in schema.get_all_operations()]
        operations.sort(key=lambda operation: [word in operation.label for word in reversed(LAST)])
        base_url, statuses = str(server.http.base_url).removesuffix("/api/"), []

        for operation in operations:

            @given(st.one_of([operation.as_strategy(mode) for mode in GenerationMode]))
            @settings(max_examples=N_EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
            def send(case):
                case.path_parameters |= {name: ids[name] for name in re.findall(r"{(\w+)}", case.path) if name in ids}
                answer = case.call(base_url, cookies=dict(server.http.cookies))
                statuses.append(answer.status_code)
                assert answer.status_code < 500, (case.as_curl_command(), server.logged(level="ERROR")[-1:])

            send()
        assert sum(status < 300 for status in statuses) > len(operations)
        assert not server.logged(level="ERROR")
