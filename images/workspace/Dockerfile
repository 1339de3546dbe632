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

# ping is refused outright while its file asks for NET_RAW, which a pod drops. It works through ping sockets.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends iputils-ping ripgrep wget \
 && install -m 755 /bin/ping /tmp/ping && mv /tmp/ping /bin/ping \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/* /var/log/apt

# Debian's Node.js is past its end of life, so conda-forge's comes first on the PATH. npm goes where
# `npm install -g` can replace it, and builds addons with the headers at hand, which an allow-list needs.
# Behind a proxy that inspects TLS, add: --secret id=ca,src=BUNDLE
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca SSL_CERT_FILE=/run/secrets/ca; fi \
 && pip install --no-cache-dir --only-binary :all: uv==0.13.15 \
 && pip install --no-cache-dir --only-binary :all: --target /tmp/build py-rattler==0.30.0 \
 && HOME=/tmp/build PYTHONPATH=/tmp/build python -c "import asyncio, rattler as r; \
      found = asyncio.run(r.solve(['conda-forge'], ['nodejs ==24.16.0'], virtual_packages=r.VirtualPackage.detect())); \
      asyncio.run(r.install(found, '/opt/node', show_progress=False))" \
 && ln -s /opt/node/bin/node /usr/local/bin/ \
 && mkdir -p /opt/node/etc && echo prefix=/usr/local >/opt/node/etc/npmrc \
 && cd /usr/local/bin && mv /opt/node/lib/node_modules ../lib/ && rm /opt/node/bin/npm /opt/node/bin/npx \
 && ln -s ../lib/node_modules/npm/bin/npm-cli.js npm && ln -s ../lib/node_modules/npm/bin/npx-cli.js npx \
 && sed -i '1a export npm_config_nodedir="${npm_config_nodedir:-/opt/node}"' \
      ../lib/node_modules/npm/node_modules/@npmcli/run-script/lib/node-gyp-bin/node-gyp \
 && rm -rf /tmp/build /opt/node/bin/corepack

# Debian's /etc/profile starts PATH afresh. uv can't link from its cache, which is on another mount.
RUN git config --system user.name Agent \
 && git config --system user.email agent@workspace.invalid \
 && echo 'PATH=$HOME/.local/bin:$PATH' >/etc/profile.d/local-bin.sh \
 && mkdir /etc/uv && echo 'link-mode = "copy"' >/etc/uv/uv.toml

# Every program loads the locale as it starts: from an archive that is one file, and otherwise twelve.
RUN localedef --add-to-archive /usr/lib/locale/C.utf8
