# Any Debian-based image with Python 3.15 or later, pip and venv. See docs/docker.md.
ARG BASE_IMAGE=python:3.15-slim


FROM ${BASE_IMAGE} AS build

ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
WORKDIR /src

# Dependencies first, so that a change to the code or the models reuses this layer.
# The base's pip fills the environment from outside, and compiles what it installs.
COPY pyproject.toml ./
RUN python -c "import tomllib; \
print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
        > requirements.txt \
    && python -m venv --without-pip /opt/logitserve \
    && python -m pip --python /opt/logitserve/bin/python install -r requirements.txt

COPY . ./
RUN python -m pip --python /opt/logitserve/bin/python install .


FROM ${BASE_IMAGE}

# The official images ship the standard library without bytecode, and the service's user cannot
# write any, so every start would compile it again.
# Any uid may enter /state, because every start looks there for updates.
RUN python -m compileall -q -x '/(site-packages|tests?|idlelib|tkinter|turtledemo)/' \
        "$(python -c "import sysconfig; print(sysconfig.get_path('stdlib'))")" \
    && groupadd --gid 10001 logitserve \
    && useradd --uid 10001 --gid 10001 --create-home --no-log-init logitserve \
    && install -d -o 10001 -g 10001 -m 711 /state

COPY --from=build /opt/logitserve /opt/logitserve

# No VOLUME: an anonymous one would vanish with the container, and the case log with it.
ENV PATH=/opt/logitserve/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    LOGITSERVE_HOST=0.0.0.0 \
    LOGITSERVE_STATE_DIR=/state \
    LOGITSERVE_IN_CONTAINER=1 \
    PORT=8000

# Numeric, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
WORKDIR /home/logitserve
EXPOSE 8000

# Slim images have no curl. Unlike urllib, http.client ignores HTTP_PROXY.
HEALTHCHECK --interval=15s --timeout=5s --start-period=15s \
    CMD ["python", "-I", "-S", "-c", "import http.client, os, sys; \
c = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('PORT') or 8000), timeout=3); \
c.request('GET', '/health'); \
sys.exit(c.getresponse().status != 200)"]

# Exec form: no shell stands between SIGTERM and the server.
ENTRYPOINT ["logitserve"]
CMD ["serve"]
