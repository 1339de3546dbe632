# The operator, the API, and in /opt/runtime the supervisor that workspace pods copy.
# Build it from the repository's root: docker build -f images/execbay/Dockerfile .
ARG BASE=debian:bookworm-slim

FROM $BASE AS python
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates python3 \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/* /var/log/apt

FROM python AS dependencies
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends python3-pip
COPY requirements/server.txt /tmp/
# Behind a proxy that inspects TLS, add: --secret id=ca,src=BUNDLE
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca; fi \
 && python3 -m venv --without-pip /opt/venv \
 && pip --python /opt/venv/bin/python install --no-cache-dir --only-binary :all: --require-hashes -r /tmp/server.txt \
 && echo /opt/execbay >"$(echo /opt/venv/lib/python3*/site-packages)/execbay.pth"
COPY images/execbay/relocate_python.py /tmp/
RUN python3 /tmp/relocate_python.py /opt/runtime
COPY images/execbay/add_supervisor.py /opt/build/

FROM python
ENV PATH=/opt/venv/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8 PYTHONUNBUFFERED=1
COPY --from=dependencies /opt /opt
COPY api crds executor kube operator /opt/execbay/
# Libraries that look up the current user need it to have a name.
RUN useradd --uid 65532 --no-log-init --home-dir /nonexistent --shell /usr/sbin/nologin execbay \
 && python -m compileall -q --invalidation-mode unchecked-hash /opt/execbay \
 && python /opt/build/add_supervisor.py /opt/execbay/execbay_executor /opt/runtime
USER 65532:65532
