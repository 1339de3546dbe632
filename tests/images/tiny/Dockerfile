ARG BASE
FROM $BASE
COPY tests/images/tiny/Dockerfile /
