# From the repository root: docker build -f docker/cpu.Dockerfile -t asr:cpu .
FROM python:3.12-slim-bookworm AS build
RUN python -m venv /opt/asr
ENV PATH=/opt/asr/bin:$PATH
WORKDIR /src
COPY constraints.txt ./
COPY docker/install.sh docker/
ARG TORCH_INDEX
RUN docker/install.sh cpu torch
COPY pyproject.toml README.md ./
COPY asr asr
RUN docker/install.sh cpu asr

FROM python:3.12-slim-bookworm
# Anyone may write to /cache, so that `docker run --user` works with any id.
RUN useradd --uid 1000 --home-dir /cache asr \
    && install -d -m 1777 /cache \
    && install -d -o asr -g asr /data
COPY --from=build /opt/asr /opt/asr
ENV PATH=/opt/asr/bin:$PATH \
    NUMBA_CACHE_DIR=/cache/numba \
    HOME=/cache \
    USER=asr
USER 1000:1000
WORKDIR /data
ENTRYPOINT ["asr"]
CMD ["--help"]
