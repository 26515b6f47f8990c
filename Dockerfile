# The base image of the Nuclio function: Python, the library, and all weights. Nuclio adds its processor on top.
#   docker build -t splitgcn-base:gpu .
#   docker build -t splitgcn-base:cpu --build-arg FLAVOUR=cpu .

# This Python must be the `runtime` in function.yaml. It is the newest that Nuclio 1.13 and 1.14 have.
FROM python:3.11-slim-bookworm

ARG FLAVOUR=gpu
ENV PIP_NO_CACHE_DIR=1 HF_HOME=/opt/splitgcn/hub SPLITGCN_CACHE=/opt/splitgcn/cache

COPY deploy/requirements.txt deploy/gpu-requirements.txt /opt/splitgcn/
RUN pip install -r /opt/splitgcn/requirements.txt
RUN if [ "$FLAVOUR" = gpu ]; then pip install -r /opt/splitgcn/gpu-requirements.txt -c /opt/splitgcn/requirements.txt; fi

COPY model /usr/local/lib/python3.11/site-packages/splitgcn
COPY function /usr/local/lib/python3.11/site-packages/splitgcn/function

# Fetch SAM 2.1 at the revision that the weights name, and prepare it for the CPU, which a GPU image falls back on.
# Only PyTorch reads the download again. The function is not root, so all must be readable and compiled already.
RUN python -c "from splitgcn import Predictor; Predictor.load(device='cpu').warm_up(tracking=True)" \
    && if [ "$FLAVOUR" = cpu ]; then rm -r "$HF_HOME"; fi \
    && python -m compileall -q /usr/local/lib/python3.11/site-packages/splitgcn \
    && chmod -R a+rX /opt/splitgcn /usr/local/lib/python3.11/site-packages/splitgcn
ENV HF_HUB_OFFLINE=1 TORCH_DISABLE_NATIVE_JIT=1
