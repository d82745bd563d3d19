FROM python:3.11-slim

RUN useradd --create-home firmgraph && install -d -o firmgraph /data /cache
WORKDIR /app
COPY requirements.txt .
RUN pip install --no-cache-dir --requirement requirements.txt
COPY pyproject.toml README.md LICENSE ./
COPY firmgraph firmgraph
RUN pip install --no-cache-dir --constraint requirements.txt ".[login]"

USER firmgraph
WORKDIR /data
ENV FIRMGRAPH_HOME=/data FIRMGRAPH_CACHE=/cache/firmgraph HF_HOME=/cache/huggingface
ENTRYPOINT ["firmgraph"]
CMD ["--help"]
