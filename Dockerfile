# docker buildx build --platform linux/amd64,linux/arm64 --build-arg VERSION=v1.2.3 .
ARG BUILDER=docker.io/library/golang:1.26

# Go cross-compiles, so no stage runs under emulation.
FROM --platform=$BUILDPLATFORM ${BUILDER} AS build
ARG TARGETARCH
ARG VERSION
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -o /out/usr/local/bin/usher \
      -ldflags "-s -w -X github.com/usher-rec/usher/internal/version.release=$VERSION" ./cmd/usher \
    && mkdir -m 1777 /out/tmp && mkdir -p /state/usher

FROM scratch
LABEL org.opencontainers.image.title="Usher" org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/LICENSE /usr/share/doc/usher/
COPY --from=build /out/ /
# A new named volume at /var/lib/usher takes this owner.
COPY --from=build --chown=65532:65532 /state/ /var/lib/
USER 65532:65532
# Serving on these addresses needs --token-file, --tls-client-ca or --allow-anonymous.
ENV PATH=/usr/local/bin USHER_GRPC_ADDR=:8980 USHER_HTTP_ADDR=:8981
EXPOSE 8980 8981
HEALTHCHECK --interval=10s --timeout=5s --start-period=10m CMD ["usher", "health"]
ENTRYPOINT ["usher"]
