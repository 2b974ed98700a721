FROM python:3.12-slim

WORKDIR /src
COPY . .
RUN pip install --no-cache-dir --constraint constraints.txt . && useradd --create-home fcc

USER fcc
WORKDIR /home/fcc
ENV PYTHONUNBUFFERED=1
CMD ["celery", "-A", "fcc_workers", "worker", "-l", "INFO"]
