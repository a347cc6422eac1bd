# The `mockwright` command, with the project in /project:
#   docker build -t mockwright .
#   docker run --rm --user "$(id -u)" -v "$PWD:/project" mockwright run
FROM rust:1.100-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /built

FROM debian:bookworm-slim
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home mockwright \
    && chmod 1777 /home/mockwright \
    && install -d -o mockwright /project
COPY --from=build /built/bin/mockwright /usr/local/bin/
# Under `--user`, the home would be /, where the embedded model cannot be saved.
ENV HOME=/home/mockwright
USER 1000
WORKDIR /project
ENTRYPOINT ["mockwright"]
