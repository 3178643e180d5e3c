# The image of deploy/k8s/ray. From the repository's root:
#   docker build -t skycaption-ray:0.4.0 deploy/ray
#   docker build -t skycaption-ray:0.4.0 --build-arg BASE=skycaption-cuda:0.4.0 deploy/ray
ARG BASE=skycaption:0.4.0
FROM ${BASE}
USER root
# KubeRay probes with wget, and starts Ray in a login shell, which would reset the PATH.
RUN apt-get update && apt-get install --yes --no-install-recommends wget && rm -rf /var/lib/apt/lists/* \
 && echo 'PATH=/opt/skycaption/venv/bin:$PATH' > /etc/profile.d/skycaption.sh \
 && pip install --only-binary :all: 'ray[default]==2.61.0'
COPY --chmod=644 index.sh /opt/skycaption/
ENV RAY_USAGE_STATS_ENABLED=0
USER 10001:10001
ENTRYPOINT []
CMD ["ray", "--help"]
