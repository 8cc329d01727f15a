# A worker with the job files in flows/. The same image runs the Prefect server and `deploy`: see compose.yaml.
FROM python:3.11-slim

ENV PYTHONUNBUFFERED=1 \
    DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    HF_HUB_DISABLE_TELEMETRY=1 \
    ORT_DISABLE_TELEMETRY=1 \
    ANONYMIZED_TELEMETRY=False

# Add the extras that your jobs need, and the package of your storage block, such as prefect-aws.
ARG EXTRAS=postgres
ARG PACKAGES=""
COPY pyproject.toml constraints.txt README.md /source/
COPY prefect_digest /source/prefect_digest
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[${EXTRAS}]" ${PACKAGES} \
    && useradd --create-home digest \
    && install --directory --owner digest /storage

USER digest
WORKDIR /home/digest
# The embedding model is in the image, so that a new container downloads nothing.
RUN python -c "from prefect_digest.memory.embedding import embedder_for; \
from prefect_digest.memory.settings import DEFAULT_MODEL; embedder_for(DEFAULT_MODEL).embed(['A check.'])"
COPY --chown=digest flows flows
# A new volume takes its owner from the folder that it is mounted on.
RUN mkdir --parents flows/sample-data

CMD ["prefect", "worker", "start", "--pool", "digest", "--limit", "4"]
