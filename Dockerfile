FROM python:3.11-slim

COPY constraints.txt scripts/install_torch.sh /source/
RUN python -m venv /opt/fromnode \
 && PIP_NO_CACHE_DIR=1 sh /source/install_torch.sh /opt/fromnode/bin/python /source/constraints.txt

COPY pyproject.toml README.md LICENSE /source/
COPY graphs /source/graphs
COPY server /source/server
COPY frontend /source/frontend
RUN /opt/fromnode/bin/pip install --no-cache-dir --constraint /source/constraints.txt '/source[executorch,redis,s3]' \
 && useradd --create-home --uid 10001 fromnode \
 && install --directory --owner fromnode /data

USER fromnode
ENV PATH=/opt/fromnode/bin:$PATH
VOLUME /data
EXPOSE 8417
HEALTHCHECK CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8417/api/health')"]
CMD ["fromnode", "--host", "0.0.0.0", "--data-dir", "/data", "--no-browser"]
