# The default workspace image, and the jail's. It holds nothing of execbay: a pod brings the supervisor with it.
ARG BASE=debian:bookworm-slim
FROM $BASE
ENV LANG=C.UTF-8
WORKDIR /workspace
CMD ["bash"]

# A workspace is the agent's own machine, so `pip install` needs no virtual environment.
# The exclusion keeps the marker that forbids it from coming back with an upgrade.
RUN echo 'path-exclude=/usr/lib/python3*/EXTERNALLY-MANAGED' >/etc/dpkg/dpkg.cfg.d/allow-pip \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      bash bubblewrap build-essential ca-certificates curl git jq less nodejs npm openssh-client \
      openssh-sftp-server procps python-is-python3 python3 python3-dev python3-pip python3-venv \
      rsync unzip \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/* /var/log/apt
