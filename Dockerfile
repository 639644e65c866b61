FROM python:3.11-slim

RUN useradd --uid 10001 --create-home roadboard \
 && install --directory --owner roadboard --mode 700 /var/lib/roadboard /var/lib/roadboard/blobs /var/lib/roadboard/spool \
    /var/lib/roadboard/hub

ARG EXTRAS=server
COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[$EXTRAS]"

# Numba cannot keep its compiled kernels beside the installed code, which is root's.
ENV ROADBOARD_DATA_DIR=/var/lib/roadboard NUMBA_CACHE_DIR=/home/roadboard/kernels PYTHONUNBUFFERED=1
ENV HF_HOME=/var/lib/roadboard/hub
USER 10001
WORKDIR /home/roadboard
RUN roadboard warm-up
# Numba reads only a cache that it may write. A volume is writable in a read-only container too.
VOLUME /home/roadboard/kernels
EXPOSE 8000
CMD ["roadboard", "serve", "--host", "0.0.0.0"]
