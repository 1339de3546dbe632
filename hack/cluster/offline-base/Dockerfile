# Debian with the packages that images/execbay/Dockerfile installs at hand, for a build that has no network.
ARG BASE
FROM $BASE AS downloads
WORKDIR /packages
RUN apt-get update \
 && apt-get install -y --no-install-recommends --download-only -o Dir::Cache::archives=/packages \
      ca-certificates python3 python3-venv squid \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends apt-utils python3-pip \
 && apt-ftparchive packages . >Packages
COPY requirements/server.txt /
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca; fi \
 && pip download --no-cache-dir --only-binary :all: --require-hashes -r /server.txt

FROM $BASE
COPY --from=downloads /packages /packages
RUN echo 'deb [trusted=yes] copy:/packages ./' >/etc/apt/sources.list \
 && printf '[global]\nno-index = true\nfind-links = /packages\n' >/etc/pip.conf
