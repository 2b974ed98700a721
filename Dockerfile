FROM python:3.12-slim

WORKDIR /src
COPY . .
# uv keeps to the exact versions in pyproject.toml, which pip would not.
RUN pip install --no-cache-dir uv && uv pip install --no-cache --system --compile-bytecode . && useradd --create-home fcc

USER fcc
WORKDIR /home/fcc
# Backups need pg_dump. A new volume takes the owner and mode of the folder that it is mounted on.
RUN python -c "from fcc_workers.programs import bin_dir; bin_dir()" && mkdir -m 700 data backups
ENV PYTHONUNBUFFERED=1
CMD ["celery", "-A", "fcc_workers", "worker", "-l", "INFO"]
