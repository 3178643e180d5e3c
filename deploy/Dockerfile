# From the repository's root:
#   docker build -f deploy/Dockerfile -t skycaption:0.4.0 .
#   docker build -f deploy/Dockerfile -t skycaption-cuda:0.4.0 --build-arg TORCH=cuda .
# docs/operators/kubernetes.md says which build of torch a driver and a card need.
FROM python:3.11-slim
# rasterio's wheels expect the system's libexpat.
RUN apt-get update && apt-get install --yes --no-install-recommends libexpat1 && rm -rf /var/lib/apt/lists/*
ENV PATH=/opt/skycaption/venv/bin:$PATH HF_HOME=/opt/skycaption/hub PIP_NO_CACHE_DIR=1
# Python 3.11's own pip misreads the names in PyTorch's index.
RUN python -m venv /opt/skycaption/venv && /opt/skycaption/venv/bin/pip install --upgrade pip
ARG TORCH=cpu
RUN --mount=source=deploy/image/install_torch.sh,target=/install_torch.sh sh /install_torch.sh "$TORCH"
RUN --mount=target=/source pip install --only-binary :all: /source
COPY deploy/image/prepare.py deploy/image/entrypoint.sh /opt/skycaption/
RUN sh /opt/skycaption/entrypoint.sh --prepare \
 && chmod -R a+rX /opt/skycaption/hub /opt/skycaption/kernels /opt/skycaption/*.sh \
 && useradd --uid 10001 --user-group --home-dir /tmp --no-create-home skycaption \
 && install --directory --owner 10001 --group 10001 /data
ENV HF_HUB_OFFLINE=1 HOME=/tmp XDG_DATA_HOME=/data NUMBA_CACHE_DIR=/tmp/kernels NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001
EXPOSE 50051 8750 9090
ENTRYPOINT ["sh", "/opt/skycaption/entrypoint.sh"]
CMD ["--help"]
