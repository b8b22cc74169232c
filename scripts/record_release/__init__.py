"""Record the behaviour of release 0.1.0 (commit f0417bc) in tests/released/fixtures/.

The release itself must write the fixtures, so run this package with its interpreter:

    git clone . build/release && git -C build/release checkout f0417bc
    python3.14 -m venv build/release-env
    build/release-env/bin/pip install build/release httpx orjson==3.13.0
    python3.13 -m venv build/orjson-3.10-env
    build/orjson-3.10-env/bin/pip install build/release 'orjson==3.10.*'
    build/release-env/bin/python -m scripts.record_release build/orjson-3.10-env/bin/python

It needs PostgreSQL's `pg_ctl` and `pg_dump`. Seeds and the release's clock are fixed, so a rerun
with the same libraries and CPU writes the same bytes. Another BLAS can change the last bits of the
trained weights, and with them the versions.

Each `*.json.gz` file maps a name to an exchange: `request`, `status`, and the response as `json`,
`csv` or `errors`, a list of `[type, loc]`. `versions.json` holds the model versions.
"""
