# For programs that were written for E2B: the workspace image, with the user `user`, sudo and Jupyter kernels.
# Build it from the repository's root, with BASE set to the image execbay-workspace.
ARG BASE=localhost/execbay-workspace:0.1.0
FROM $BASE

# `user` can't write bytecode beside the packages, so without it every import would compile them anew.
# Behind a proxy that inspects TLS, add: --secret id=ca,src=BUNDLE
COPY requirements/interpreter.txt /opt/execbay/
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export SSL_CERT_FILE=/run/secrets/ca; fi \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends sudo \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/* /var/log/apt \
 && uv pip install --system --no-cache --only-binary :all: --require-hashes -r /opt/execbay/interpreter.txt \
 && packages=$(echo /usr/local/lib/python3*/dist-packages) \
 && rm -rf "$packages/pandas/tests" "$packages/matplotlib/tests" \
 && python -m compileall -q -j0 -x '/(tests|_vendored)/' "$packages" \
 && python -m bash_kernel.install --prefix /usr/local \
 && useradd --uid 1000 --create-home --shell /bin/bash user \
 && runuser -u user -- sh -c 'mkdir -p "$(python -m site --user-site)" && python -c "import matplotlib.pyplot"'

# E2B's SDKs run each command in a login shell, where Debian's /etc/profile would replace the PATH that it was given.
# printenv tells an inherited PATH from the shell's own default, which ends in the working folder.
# `npm install -g` puts the programs of `user` into ~/.local/bin.
RUN sed -i 's#^if \[ "$(id -u)" -eq 0 ]; then$#if /usr/bin/printenv PATH >/dev/null; then\n  :\nel&#' /etc/profile \
 && echo 'case :$PATH: in *:"$HOME"/.local/bin:*) ;; *) PATH=$HOME/.local/bin:$PATH ;; esac' >/etc/profile.d/local-bin.sh \
 && test "$(env PATH=/kept:/usr/bin /bin/sh -c '. /etc/profile; echo "${PATH#*:}"')" = /kept:/usr/bin \
 && runuser -u user -- sh -c 'echo prefix=/home/user/.local >/home/user/.npmrc'

COPY images/interpreter /opt/execbay/
RUN cd /opt/execbay \
 && install -m 440 sudoers /etc/sudoers.d/user && visudo --check --quiet \
 && install -m 755 execbay-kernels /usr/local/bin/ \
 && install -D -m 644 ipython_kernel_config.json /etc/ipython/ipython_kernel_config.json \
 && mv execbay_kernels /usr/local/lib/python3*/dist-packages/ \
 && python -I -c "import execbay_kernels.server, execbay_kernels.formats" \
 && rm -r /opt/execbay
