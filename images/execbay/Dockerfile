# The operator, the API, the gateway, the snapshot worker, and in /opt/runtime the supervisor that pods copy.
# Build it from the repository's root: docker build -f images/execbay/Dockerfile .
ARG BASE=debian:bookworm-slim
FROM $BASE

# The policy keeps Squid's package from starting it during the build.
RUN printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d \
 && chmod +x /usr/sbin/policy-rc.d \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      ca-certificates python3 python3-venv squid \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/* /var/log/apt \
 && groupadd --gid 65532 execbay \
 && useradd --uid 65532 --gid 65532 --no-log-init --home-dir /nonexistent --shell /usr/sbin/nologin execbay
ENV PATH=/opt/venv/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8 PYTHONUNBUFFERED=1

COPY requirements/server.txt /opt/build/
# Behind a proxy that inspects TLS, add: --secret id=ca,src=BUNDLE
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca; fi \
 && python3 -m venv /opt/venv \
 && pip install --no-cache-dir --only-binary :all: --require-hashes -r /opt/build/server.txt \
 && pip uninstall --yes pip \
 && echo /opt/execbay >"$(echo /opt/venv/lib/python3*/site-packages)/execbay.pth"

COPY images/execbay/*.py /opt/build/
RUN python /opt/build/relocate_python.py /opt/runtime
COPY images/execbay/inputrc /opt/runtime/
COPY images/execbay/install-runtime.sh /opt/

COPY pyproject.toml api crds executor gateway kube operator snapshots /opt/execbay/
RUN python -m compileall -q --invalidation-mode unchecked-hash /opt/execbay \
 && python /opt/build/add_metadata.py /opt/execbay \
 && python /opt/build/add_supervisor.py /opt/execbay/execbay_executor /opt/runtime \
 && cp /etc/ssl/certs/ca-certificates.crt /opt/runtime/public-roots.pem
# A cluster may choose a user that /etc/passwd lacks, and asyncssh needs a name.
ENV LOGNAME=execbay
USER 65532:65532
