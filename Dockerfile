# The base image of the Nuclio function: Python, the library, and all weights. Nuclio adds its processor on top.
#   docker build -t splitgcn-base:gpu .
#   docker build -t splitgcn-base:cpu --build-arg FLAVOUR=cpu .

# This Python must be the `runtime` in function.yaml.
FROM python:3.11-slim-bookworm

ARG FLAVOUR=gpu
ENV PIP_NO_CACHE_DIR=1 HF_HOME=/opt/splitgcn/hub SPLITGCN_CACHE=/opt/splitgcn/cache

COPY deploy/requirements.txt deploy/cuda-constraints.txt /opt/splitgcn/
RUN if [ "$FLAVOUR" = cpu ]; then \
        pip install --no-deps --index-url https://download.pytorch.org/whl/cpu $(grep ^torch /opt/splitgcn/requirements.txt); \
    fi
RUN pip install -r /opt/splitgcn/requirements.txt -c /opt/splitgcn/cuda-constraints.txt

COPY model /usr/local/lib/python3.11/site-packages/splitgcn
COPY function /usr/local/lib/python3.11/site-packages/splitgcn/function

# Fetch the encoder at the revision that the weights name, and export it for the CPU, which a GPU image falls back on.
RUN python -c "from splitgcn import Predictor; Predictor.load(device='cpu').warm_up()" \
    && chmod -R a+rX /opt/splitgcn
ENV HF_HUB_OFFLINE=1
