# From the repository's root: docker build -f deploy/Dockerfile -t sentally:0.2.0 .
FROM python:3.13-slim AS base
# Loops that are compiled for no processor in particular hold on every machine of this architecture.
ENV PATH=/opt/sentally/bin:$PATH \
    PYTHONPATH=/opt/sentally/image \
    NUMBA_CPU_NAME=generic \
    NUMBA_CACHE_LOCATOR_CLASSES=image_cache.ReadOnlyLocator

FROM base AS build
# For AWS MSK IAM: --build-arg EXTRAS=msk
ARG EXTRAS=""
WORKDIR /source
COPY . .
COPY deploy/image_cache.py /opt/sentally/image/
RUN /usr/local/bin/python -m venv --without-pip /opt/sentally \
    && /usr/local/bin/pip --python /opt/sentally/bin/python install --no-cache-dir ".${EXTRAS:+[$EXTRAS]}" \
    && /opt/sentally/bin/python deploy/warm_up.py

FROM base
RUN useradd --uid 10001 --user-group --create-home --home-dir /var/lib/sentally sentally
COPY --from=build /opt/sentally /opt/sentally
ENV SENTALLY_HTTP__HOST=0.0.0.0 \
    SENTALLY_STATE__DIR=/var/lib/sentally/state
USER 10001
WORKDIR /var/lib/sentally
VOLUME /var/lib/sentally
EXPOSE 8000 8080
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["sentally"]
CMD ["run"]
