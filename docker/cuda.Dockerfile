# From the repository root: docker build -f docker/cuda.Dockerfile -t asr:cuda .
# The CUDA libraries come as wheels, with torch and numba-cuda; the host supplies the driver.
FROM python:3.12-slim-bookworm AS build
RUN python -m venv /opt/asr
ENV PATH=/opt/asr/bin:$PATH
WORKDIR /src
COPY constraints.txt ./
COPY docker/install.sh docker/k2_wheel.py docker/
ARG TORCH_INDEX
RUN docker/install.sh cuda torch
ARG K2_INDEX
RUN docker/install.sh cuda k2
COPY pyproject.toml README.md ./
COPY asr asr
RUN docker/install.sh cuda asr

FROM python:3.12-slim-bookworm
# Anyone may write to /cache, so that `docker run --user` works with any id.
RUN useradd --uid 1000 --home-dir /cache asr \
    && install -d -m 1777 /cache \
    && install -d -o asr -g asr /data
COPY --from=build /opt/asr /opt/asr
ENV PATH=/opt/asr/bin:$PATH \
    NUMBA_CACHE_DIR=/cache/numba \
    HOME=/cache \
    CUDA_CACHE_PATH=/cache/cuda \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    USER=asr
USER 1000:1000
WORKDIR /data
ENTRYPOINT ["asr"]
CMD ["--help"]
