# Build from the top of a clone: docker build -f deploy/Dockerfile -t devloop .
# compose.yml has the options that the sandbox needs when the image runs.
FROM python:3.13-slim-trixie AS build
COPY . /source
RUN python3 -m venv /opt/devloop \
 && /opt/devloop/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[bedrock,google]"

FROM python:3.13-slim-trixie
# After the first line come the toolchains, servers and browser that recipes may use.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git tini util-linux \
    build-essential golang-go nodejs npm postgresql redis-server chromium fonts-liberation \
 && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group --home-dir /var/lib/devloop --shell /usr/sbin/nologin devloop \
 && install -d -o devloop -g devloop -m 700 /var/lib/devloop /var/cache/devloop
COPY --from=build /opt/devloop /opt/devloop

ENV PATH=/opt/devloop/bin:$PATH \
    DEVLOOP_HOST=0.0.0.0 \
    DEVLOOP_DATA_DIR=/var/lib/devloop/data \
    XDG_CACHE_HOME=/var/cache/devloop
USER 10001:10001
# .env and the App's key are kept here, beside the data.
WORKDIR /var/lib/devloop
VOLUME ["/var/lib/devloop", "/var/cache/devloop"]
EXPOSE 8420
HEALTHCHECK --start-period=30s CMD ["python3", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8420); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
# tini hands SIGTERM on, and reaps what a killed sandbox leaves behind.
ENTRYPOINT ["tini", "--", "devloop"]
CMD ["serve"]
