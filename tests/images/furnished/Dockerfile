# Stands in for an image that conda, nvm or rustup was installed in.
ARG BASE=debian:bookworm-slim
FROM $BASE
ENV PATH=/opt/venv/bin:$PATH
WORKDIR /app
RUN mkdir -p /root/.tool/bin \
 && printf '#!/bin/sh\necho from the image\n' >/root/.tool/bin/tool \
 && chmod +x /root/.tool/bin/tool \
 && echo original | tee /root/edited /root/deleted \
 && echo 'export FROM_PROFILE_D=yes CHOSEN=profile; echo a greeting' >/etc/profile.d/furnished.sh \
 && printf '[ -z "$PS1" ] && return\nexport TOOL_HOME=~/.tool PATH=~/.tool/bin:$PATH\n' >/root/.bashrc
